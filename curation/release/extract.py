"""Putting a downloaded bundle into a workspace. Old folders go only once the new ones are whole."""

from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.files import clear_scratch, remove, scratch_beside, swap_in, write_file
from curation.core.progress import progress
from curation.release.archive import check_digest, read_archive, save_member, version_in
from curation.release.stamps import Stamps
from curation.workspace.version import BUNDLED_FOLDERS, Version

_UNFINISHED = "unfinished"


class Installation:
    """Remembers which download a version's folders came from, so that a rerun resumes and never asks for --force."""

    def __init__(self, version: Version):
        self._version = version
        self._marker = version.releases / ".extracted"

    def holds(self, download_digest: str) -> bool:
        """The download with this digest is installed, and its folders are still there."""
        return (
            self._recorded() == download_digest
            and self._version.benchmark.is_dir()
            and self._version.corpus.is_dir()
        )

    def refuse_to_replace(self, download_digest: str) -> None:
        """Raise if the version has folders, unless they are from an unfinished try at this same download."""
        present = [folder for folder in map(self._version.folder, BUNDLED_FOLDERS) if folder.exists()]
        if present and self._recorded() != f"{_UNFINISHED} {download_digest}":
            raise DataError(
                f"already there: {some(present, 4)}", fix="Pass --force to replace, or set --local-dir."
            )

    def install(self, staged: Version, download_digest: str) -> None:
        """Replace all of the version's folders by the staged ones."""
        write_file(self._marker, f"{_UNFINISHED} {download_digest}")
        Stamps(self._version).path.unlink(missing_ok=True)
        for kind in BUNDLED_FOLDERS:
            folder = self._version.folder(kind)
            if staged.folder(kind).exists():
                swap_in(staged.folder(kind), folder)
            else:
                remove(folder)
            clear_scratch(folder.parent, folder.name)
        write_file(self._marker, download_digest)

    def _recorded(self) -> str:
        return self._marker.read_text(errors="replace") if self._marker.exists() else ""


def extract(bundle: Path, version: Version, *, force: bool) -> str:
    """Check and extract one open file, and return its digest."""
    installation = Installation(version)
    with bundle.open("rb") as stream:
        sha256 = check_digest(stream, bundle)
        if not force:
            if installation.holds(sha256):
                return sha256
            installation.refuse_to_replace(sha256)
        clear_scratch(version.root, version.name)
        with scratch_beside(version.root / version.name) as scratch, progress(f"Extracting {bundle.name}"):
            for name, blocks in read_archive(stream, bundle):
                if version_in(name) != version.name:
                    raise DataError(f"holds {name}, which is not part of {version.name}", path=bundle)
                save_member(scratch / name, blocks)
            staged = Version(scratch, version.name)
            if not staged.benchmark.is_dir():
                raise DataError(f"holds no benchmark/{version.name}", path=bundle)
            installation.install(staged, sha256)
    return sha256
