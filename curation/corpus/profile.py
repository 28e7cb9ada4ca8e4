"""A profile says which files enter a corpus, and how each is cut into chunks."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

from curation.core.errors import DataError
from curation.core.plugins import discover
from curation.corpus.snapshot import Chunk
from curation.repos.git import TreeEntry


@dataclass(frozen=True)
class Profile(ABC):
    """A module in `profiles` subclasses this, and gives the limits their defaults."""

    name: ClassVar[str]

    # Larger files are left out, and counted as `skipped_large`.
    max_file_bytes: int
    max_chunk_chars: int
    max_files: int

    @abstractmethod
    def select(self, tree: list[TreeEntry]) -> list[TreeEntry]:
        """The entries that are worth reading, by path alone."""

    @abstractmethod
    def chunk(self, text: str, dialect: str) -> list[Chunk]: ...

    def dialect(self, path: str) -> str:
        """All that chunking may know of the path, so that equal files are chunked once."""
        return ""

    @property
    def label(self) -> str:
        """The name, with any limit that was changed, since scores then no longer compare."""
        usual = asdict(profile_named(self.name))
        changed = [f"{key}={value}" for key, value in asdict(self).items() if value != usual[key]]
        return f"{self.name}({', '.join(changed)})" if changed else self.name

    def settings(self) -> dict[str, str | int]:
        """The keywords with which `profile_named` makes this profile again."""
        return {"name": self.name, **asdict(self)}


def profile_named(name: str = "published", *, source: Path | None = None, **limits: int | None) -> Profile:
    """A limit of None keeps its default. `source` is the file that named the profile, for the error."""
    known = {profile.name: profile for profile in discover("curation.corpus.profiles", "PROFILE")}
    if name not in known:
        raise DataError(f"unknown corpus profile {name!r}; known are {', '.join(known)}", path=source)
    profile: Profile = known[name](**{key: value for key, value in limits.items() if value is not None})
    return profile
