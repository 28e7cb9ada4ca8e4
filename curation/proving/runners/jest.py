"""Jest."""

from curation.proving.runners._jest_report import JestLikeRunner


class JestRunner(JestLikeRunner):
    name = "jest"
    call = r"jest(?:\.js)?"
    module = "@jest/globals"
    run_arguments = ("--ci", "--coverage=false", "--runInBand", "--forceExit", "--runTestsByPath")
    report_arguments = ("--json",)
    list_arguments = ("--listTests",)


RUNNER = JestRunner
