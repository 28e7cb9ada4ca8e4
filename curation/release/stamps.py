"""What `arb release` made in a workspace, so that it skips what is done and overwrites only its own."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from curation.core.errors import DataError
from curation.core.files import stat_signature
from curation.core.jsonl import Json, read_json, write_json
from curation.workspace.version import Version

_FORMAT_VERSION = 1


class Stamps:
    def __init__(self, version: Version):
        self.path = version.releases / ".built.json"
        self._root = version.root
        self._stages: Json = {}
        # A stamp that cannot be read only costs work.
        with suppress(DataError):
            if (saved := read_json(self.path)).get("schema_version") == _FORMAT_VERSION:
                self._stages = saved["stages"]

    def claims(self, stage: str) -> bool:
        return stage in self._stages

    def outputs(self, stage: str) -> list[Path]:
        return [self._root / name for name in self._stages.get(stage, {}).get("outputs", ())]

    def is_fresh(self, stage: str, inputs: str) -> bool:
        """The stage ran on these inputs, and nothing has touched its outputs since."""
        stamp = self._stages.get(stage, {})
        return (stamp.get("inputs"), stamp.get("outputs")) == (inputs, self._signatures(self.outputs(stage)))

    def claim(self, stage: str) -> None:
        """Call before writing, so that what a kill leaves behind is known to be ours."""
        self.record(stage, "", self.outputs(stage))

    def record(self, stage: str, inputs: str, outputs: Iterable[Path]) -> None:
        self._stages[stage] = {"inputs": inputs, "outputs": self._signatures(outputs)}
        write_json(self.path, {"schema_version": _FORMAT_VERSION, "stages": self._stages})

    def _signatures(self, paths: Iterable[Path]) -> dict[str, str]:
        return {
            path.relative_to(self._root).as_posix(): stat_signature(path) for path in paths if path.exists()
        }
