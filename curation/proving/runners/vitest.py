"""Vitest."""

from curation.proving.runners._jest_report import JestLikeRunner


class VitestRunner(JestLikeRunner):
    name = "vitest"
    call = "vitest"
    module = "vitest"

    def run_arguments(self) -> list[str]:
        return ["run"]

    def report_arguments(self, path: str) -> list[str]:
        return ["--reporter=default", "--reporter=json", f"--outputFile={path}"]

    def list_arguments(self) -> list[str]:
        # `vitest list` came late. A run of no test names the files in every version.
        return ["run", "--reporter=json", "--testNamePattern=^$"]


RUNNER = VitestRunner
