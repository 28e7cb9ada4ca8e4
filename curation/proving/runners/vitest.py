"""Vitest."""

from curation.proving.runners._jest_report import JestLikeRunner


class VitestRunner(JestLikeRunner):
    name = "vitest"
    call = "vitest"
    module = "vitest"
    run_arguments = ("run",)
    report_arguments = ("--reporter=default", "--reporter=json", "--coverage.enabled=false")
    # `vitest list` came late. A run of no test names the files in every version.
    list_arguments = ("run", "--reporter=json", "--testNamePattern=^$")


RUNNER = VitestRunner
