from collections.abc import Sequence

from curation.proving.node import NodeRunner
from curation.proving.runner import Places, Setup


class Vitest(NodeRunner):
    name = "vitest"
    version_command = "node --version; vitest --version"

    def plain_command(self) -> list[str]:
        return ["npx", "vitest", "run", *self.test_files()]

    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        report = ("--reporter=default", "--reporter=json", f"--outputFile.json={places.out}/results.json")
        return self.shell("vitest run", *report, "--coverage.enabled=false", *self.selection(only))


RUNNER = Vitest
