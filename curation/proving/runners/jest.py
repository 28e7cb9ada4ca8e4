from collections.abc import Sequence

from curation.proving.node import NodeRunner
from curation.proving.runner import Places, Setup


class Jest(NodeRunner):
    name = "jest"
    version_command = "node --version; jest --version"

    def plain_command(self) -> list[str]:
        return ["npx", "jest", *self.test_files()]

    def command(self, setup: Setup, places: Places, only: Sequence[str]) -> str:
        options = (
            "--json",
            f"--outputFile={places.out}/results.json",
            "--ci",
            "--coverage=false",
            "--runInBand",
        )
        return self.shell("jest", *options, "--runTestsByPath", *self.selection(only))


RUNNER = Jest
