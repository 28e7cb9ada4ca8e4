"""What `arb release` made in a workspace, so that it skips what is done and overwrites only its own.

A workspace with reports but no stamps came from a download, and `corpus/conditions.py` treats it as one.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from curation.core.errors import DataError
from curation.core.files import stat_signature
from curation.core.jsonl import read_json, write_json
from curation.core.records import from_json, stored_format, to_json
from curation.workspace.version import STAMPS, Version

Stage = Literal["release", "corpus"]


class Stamp(Struct, frozen=True, kw_only=True):
    """What one stage last made."""

    # A digest of its inputs. Empty while it is unfinished, or if its outputs may vary.
    inputs: str
    # Each output's size and times, by its path from the workspace's root.
    outputs: dict[str, str]


@stored_format("stamps")
class StampFile(Struct, frozen=True, kw_only=True):
    """releases/<v>/.built.json"""

    schema_version: Literal[1]
    stages: dict[str, Stamp]


class Stamps:
    """One version's stamp file. Each change is written at once."""

    def __init__(self, version: Version):
        self.path = version.releases / STAMPS
        self._root = version.root
        self._stages: dict[str, Stamp] = {}
        self.is_damaged = False
        try:
            self._stages = from_json(StampFile, read_json(self.path)).stages
        except DataError:
            # Without a stamp, what the workspace holds counts as someone else's, and is left alone.
            self.is_damaged = self.path.exists()

    def has_begun(self, stage: Stage) -> bool:
        """Says whether the stage has written anything here, which makes its outputs ours to overwrite."""
        return stage in self._stages

    def outputs(self, stage: Stage) -> list[Path]:
        if stage not in self._stages:
            return []
        return [self._root / name for name in self._stages[stage].outputs]

    def is_fresh(self, stage: Stage, inputs: str | None) -> bool:
        """Says whether the stage ran on these inputs, and nothing has touched its outputs since. None never did."""
        stamp = self._stages.get(stage)
        if stamp is None or stamp.inputs != inputs:
            return False
        return stamp.outputs == self._signatures(self.outputs(stage))

    def begin(self, stage: Stage) -> None:
        """Notes that the stage is about to write, so that what a kill leaves behind is known to be ours."""
        self.record(stage, None, self.outputs(stage))

    def record(self, stage: Stage, inputs: str | None, outputs: Iterable[Path]) -> None:
        self._stages[stage] = Stamp(inputs=inputs or "", outputs=self._signatures(outputs))
        write_json(self.path, to_json(StampFile(schema_version=1, stages=self._stages)))

    def _signatures(self, paths: Iterable[Path]) -> dict[str, str]:
        return {
            path.relative_to(self._root).as_posix(): stat_signature(path) for path in paths if path.exists()
        }
