"""Putting a downloaded bundle into a workspace. Old folders go only once the new ones are whole."""

import hashlib
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from curation.core.errors import DataError, some
from curation.core.files import (
    atomic_writer,
    clear_scratch,
    remove,
    scratch_beside,
    sha256_file,
    swap_in,
    write_file,
)
from curation.core.jsonl import write_jsonl
from curation.core.progress import notice, progress
from curation.corpus.manifest import CORPUS_MANIFEST, read_manifest_rows, ref_of, sorted_rows
from curation.release.archive import check_digest, read_archive, save_member, version_in
from curation.release.stamps import Stamps
from curation.workspace.version import BUNDLED_FOLDERS, Version

_UNFINISHED = "unfinished"
# Users write their own results beside the published ones, so only these folders must stay as they came.
_UNCHANGING = ("benchmark", "corpus")
# Holds the name of the version's corpus folder, where that is not the version's own.
_CORPUS_NAME = ".corpus"


class Extraction:
    """Remembers which download a version's folders came from, so that a rerun resumes and never asks for --force."""

    def __init__(self, version: Version):
        self._version = version
        self._marker = version.releases / ".extracted"

    def holds(self, download_digest: str) -> bool:
        """Whether the download with this digest is the one that was installed last."""
        return self._recorded() == download_digest

    def refuse_to_replace(self, download_digest: str) -> None:
        """Raise if the version has folders, unless they are from this same download."""
        present = [folder for folder in map(self._version.folder, BUNDLED_FOLDERS) if folder.exists()]
        if present and self._recorded() not in (download_digest, f"{_UNFINISHED} {download_digest}"):
            raise DataError(
                f"already there: {some(present, 4)}", fix="Pass --force to replace, or set --local-dir."
            )

    def install(self, staged: Version, download_digest: str) -> None:
        """Replace all of the version's folders by the staged ones."""
        write_file(self._marker, f"{_UNFINISHED} {download_digest}")
        Stamps(self._version).path.unlink(missing_ok=True)
        for kind in BUNDLED_FOLDERS:
            folder = self._version.folder(kind)
            if folder == self._version.corpus and _is_shared(self._version):
                _add_corpus(staged.corpus, folder)
                remove(staged.corpus)
            elif staged.folder(kind).exists():
                swap_in(staged.folder(kind), folder)
            else:
                remove(folder)
            clear_scratch(folder.parent, folder.name)
        remove(self._version.releases / _CORPUS_NAME)
        for other in sorted(staged.corpus.parent.glob("*/")):
            _add_corpus(other, self._version.corpus.with_name(other.name))
            write_file(self._version.releases / _CORPUS_NAME, other.name)
        write_file(self._marker, download_digest)

    def _recorded(self) -> str:
        return self._marker.read_text(errors="replace") if self._marker.exists() else ""


def corpus_folder_of(version: Version) -> Path:
    """The version's own corpus folder, or the one of another name that came in its bundle."""
    name = version.releases / _CORPUS_NAME
    if name.exists() and not version.corpus.exists():
        return version.corpus.with_name(name.read_text(errors="replace"))
    return version.corpus


def _is_shared(version: Version) -> bool:
    """Whether another version's bundle has put snapshots into this one's corpus folder."""
    names = version.releases.parent.glob(f"*/{_CORPUS_NAME}")
    return any(name.read_text(errors="replace") == version.name for name in names)


def _add_corpus(staged: Path, folder: Path) -> None:
    """Move a staged corpus into a folder, and keep the snapshots that other versions have there."""
    is_listed = (folder / CORPUS_MANIFEST).exists() and (staged / CORPUS_MANIFEST).exists()
    if is_listed:
        rows = {ref_of(row): row for row in (*read_manifest_rows(folder), *read_manifest_rows(staged))}
        write_jsonl(staged / CORPUS_MANIFEST, sorted_rows(rows.values()))
    # The manifest goes last, so that it never names a file that is not there yet.
    for path in sorted(
        filter(Path.is_file, staged.rglob("*")), key=lambda path: path.name == CORPUS_MANIFEST
    ):
        target = folder / path.relative_to(staged)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)


def extract(bundle: Path, version: Version, *, force: bool) -> str:
    """Check and extract one open file, and return its digest."""
    extraction = Extraction(version)
    with bundle.open("rb") as stream:
        sha256 = check_digest(stream, bundle)
        if not force:
            if extraction.holds(sha256):
                _repair(stream, bundle, version)
                return sha256
            extraction.refuse_to_replace(sha256)
        clear_scratch(version.root, version.name)
        with scratch_beside(version.root / version.name) as scratch, progress(f"Extracting {bundle.name}"):
            for name, blocks in read_archive(stream, bundle):
                if version_in(name) != version.name and name.parts[0] != "corpus":
                    raise DataError(f"holds {name}, which is not part of {version.name}", path=bundle)
                save_member(scratch / name, blocks)
            staged = Version(scratch, version.name)
            if not staged.benchmark.is_dir():
                raise DataError(f"holds no benchmark/{version.name}", path=bundle)
            extraction.install(staged, sha256)
    return sha256


def _repair(stream: BinaryIO, bundle: Path, version: Version) -> None:
    """Put back the files that are gone. One that has changed may be someone's work, so it is only named."""
    restored = []
    changed = []
    with progress(f"Checking what was extracted from {bundle.name}"):
        for name, blocks in read_archive(stream, bundle):
            path = version.root / name
            if not path.exists():
                with atomic_writer(path) as file:
                    file.writelines(blocks)
                restored.append(name)
            elif _must_be_unchanged(name, version) and sha256_file(path) != _digest(blocks):
                changed.append(name)
    if restored:
        notice(f"Put back {len(restored)} files that were missing: {some(restored)}")
    if changed:
        raise damaged_error(changed, version)


def damaged_error(changed: Iterable[object], version: Version) -> DataError:
    cause = f"{version.name} is damaged or was edited: {some(changed)} differ from what was published"
    return DataError(cause, path=version.root, fix="Pass --force to replace its folders.")


def _must_be_unchanged(name: PurePosixPath, version: Version) -> bool:
    if name.name == CORPUS_MANIFEST and (version_in(name) != version.name or _is_shared(version)):
        return False
    return name.parts[0] in _UNCHANGING


def _digest(blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()
