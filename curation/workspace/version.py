"""Where a version's files live."""

import re
from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import UsageError

# What samples are scored under, unless they carry something else.
DEFAULT_PROTOCOL = "fair"
DEFAULT_PROFILE = "syntax"
DRAFT = "draft"
PROPOSALS = "proposals"
# The file in `benchmark/<v>/` that describes the version, and marks the folder as frozen.
MANIFEST = "manifest.json"
BUNDLED_FOLDERS = ("benchmark", "corpus", "eval", "reports")
HEALTH = "health.json"
# The file in `releases/<v>/` that says what `arb release` has built in this workspace.
STAMPS = ".built.json"
# The file in `work/<v>/` that says how far `arb grow` has come.
GROWTH_STATUS = "status.json"
_VERSION_NAME = re.compile(r"[a-z0-9]+(?:[._-][a-z0-9]+)*")
_LONGEST_NAME = 64


def _is_version_name(typed: str) -> bool:
    name = typed.strip().lower()
    return bool(_VERSION_NAME.fullmatch(name)) and len(name) <= _LONGEST_NAME and name != PROPOSALS


@dataclass(frozen=True)
class Version:
    """One version's place in a workspace."""

    root: Path
    name: str

    @classmethod
    def at(cls, root: Path | str, typed: str) -> "Version":
        """Returns the version that a user named. `V1.1`, `v1.1` and `v1_1` all name the folder `v1_1`."""
        if not _is_version_name(typed):
            raise UsageError(
                f"{typed!r} is not a version name", fix="Use a name such as v1 or v1.1, not a path."
            )
        return cls(Path(root), typed.strip().lower().replace(".", "_"))

    def folder(self, kind: str) -> Path:
        return self.root / kind / self.name

    @property
    def is_frozen_for_good(self) -> bool:
        """Drafts and proposals may still change."""
        return self.name not in (DRAFT, PROPOSALS) and self.benchmark.exists()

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


def place_of(typed: str | Path, root: Path) -> Path:
    """Returns the file or folder that a user typed, or the folder of the version that they named."""
    name = str(typed)
    if Path(name).is_file() or ".json" in name or not _is_version_name(name):
        return Path(name)
    folder = Version.at(root, name).benchmark
    # Any folder may be called `v1`, and one that holds no samples is not what was meant.
    is_own_folder = Path(name).is_dir() and (not folder.is_dir() or any(Path(name).glob("*.jsonl")))
    return Path(name) if is_own_folder else folder


def version_of(place: Path, kind: str = "benchmark") -> Version | None:
    """Returns the version that a `<kind>/<v>` folder, or a file in it, belongs to."""
    folder = place if place.is_dir() else place.parent
    if folder.parent.name != kind:
        folder = folder.resolve()
    return Version(folder.parent.parent, folder.name) if folder.parent.name == kind else None
