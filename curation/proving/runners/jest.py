"""Jest."""

from curation.proving.runners._jest_report import JestLikeRunner


class JestRunner(JestLikeRunner):
    name = "jest"
    call = r"jest(?:\.js)?"
    module = "@jest/globals"

    def run_arguments(self) -> list[str]:
        return ["--ci", "--coverage=false", "--runInBand", "--forceExit", "--runTestsByPath"]

    def report_arguments(self, path: str) -> list[str]:
        return ["--json", f"--outputFile={path}"]

    def list_arguments(self) -> list[str]:
        return ["--listTests"]


RUNNER = JestRunner
