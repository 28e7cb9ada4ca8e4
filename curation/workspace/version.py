"""Where a version's files live."""

import re
from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import UsageError

DRAFT = "draft"
PROPOSALS = "proposals"
# The file in `benchmark/<v>/` that describes the version, and marks the folder as frozen.
MANIFEST = "manifest.json"
BUNDLED_FOLDERS = ("benchmark", "corpus", "eval", "reports")
_LONGEST_NAME = 64


def version_name(typed: str) -> str:
    """`V1.1`, `v1.1` and `v1_1` all name the folder `v1_1`."""
    name = typed.strip().lower()
    is_well_formed = re.fullmatch(r"[a-z0-9]+(?:[._-][a-z0-9]+)*", name)
    if not is_well_formed or len(name) > _LONGEST_NAME or name == PROPOSALS:
        raise UsageError(f"{typed!r} is not a version name", fix="Use a name such as v1 or v1.1, not a path.")
    return name.replace(".", "_")


@dataclass(frozen=True)
class Version:
    """One version's place in a workspace."""

    root: Path
    name: str

    @classmethod
    def at(cls, root: Path | str, typed: str) -> "Version":
        """The version whose name a user typed, in the workspace at `root`."""
        return cls(Path(root), version_name(typed))

    def folder(self, kind: str) -> Path:
        return self.root / kind / self.name

    @property
    def benchmark(self) -> Path:
        return self.folder("benchmark")

    @property
    def corpus(self) -> Path:
        return self.folder("corpus")

    @property
    def eval(self) -> Path:
        return self.folder("eval")

    @property
    def reports(self) -> Path:
        return self.folder("reports")

    @property
    def releases(self) -> Path:
        return self.folder("releases")

    def bundle(self, name: str) -> Path:
        return self.releases / f"{name}_{self.name}.tar.zst"

    def bundles(self) -> list[Path]:
        return sorted(self.releases.glob("*.tar.zst"))


def version_of(folder: Path) -> Version | None:
    """The version that a `benchmark/<v>` folder, or a file in it, belongs to."""
    if not folder.is_dir():
        folder = folder.parent
    if folder.parent.name != "benchmark":
        folder = folder.resolve()
    if folder.parent.name != "benchmark":
        return None
    return Version(folder.parent.parent, folder.name)
