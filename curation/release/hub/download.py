"""`arb download-benchmark`: fetch a release, check it, and put it in a workspace."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from curation.core.errors import ArbError, DataError, some
from curation.core.files import locked, remove, sha256_file
from curation.core.jsonl import digest, read_json
from curation.core.records import from_valid_json
from curation.core.schemas import require
from curation.release.archive import check_digest, checksum_path, recorded_digest
from curation.release.extract import Extraction, damaged_error, extract
from curation.release.hub.original import CURRENT_IDS
from curation.workspace.recipe import PUBLISHED_NAME
from curation.workspace.version import HEALTH, Version

# The Hub's client is slow to import, and a bundle that is already here does not need it.
if TYPE_CHECKING:
    from curation.release.hub.remote import Hub, RemoteState

_BUNDLE = re.compile(r"releases/(?P<version>[\w-]+)/[\w.+-]+\.tar\.zst")


class Download(Struct, frozen=True, kw_only=True):
    """What was put into the workspace."""

    version: str
    # The bundle and its checksum file. A packed download has neither.
    archive: str | None = None
    checksum: str | None = None
    # Of the bundle, or of the packed files' digests.
    sha256: str
    downloaded: bool
    extracted: bool


@dataclass(frozen=True)
class DatasetRevision:
    """A dataset at one commit, so that all that is fetched belongs together."""

    hub: "Hub"
    state: "RemoteState"

    @classmethod
    def open(cls, repo_id: str, revision: str | None, token: str | None) -> "DatasetRevision":
        from curation.release.hub.remote import Hub, with_retries

        hub = Hub(repo_id, token)
        return cls(hub, with_retries(lambda: hub.state(revision), repo_id))

    @property
    def bundles(self) -> dict[str, str]:
        """Each version's bundle. Of several, the one with the published name wins."""
        bundles = {}
        for name in sorted(self.state.files, key=lambda name: PUBLISHED_NAME in name):
            match = _BUNDLE.fullmatch(name)
            if match:
                bundles[match["version"]] = name
        return bundles

    def fetch(self, name: str, folder: Path, sha256: str | None = None) -> Path:
        """Fetch a file. With its digest, the download resumes and is checked, since the client checks only sizes."""
        from curation.release.hub.remote import with_retries

        fetch = self.hub.fetch if sha256 is None else self.hub.fetch_resuming
        path = with_retries(lambda: fetch(self.state, name, folder), self.hub.repo_id)
        if sha256 is not None and (actual := sha256_file(path)) != sha256:
            # Otherwise the next try would trust it.
            path.unlink()
            raise DataError(
                f"wrong checksum: {actual}, not {sha256}", path=name, fix="Run the command again."
            )
        return path


def versions_offered(source: DatasetRevision | None, workspace: Path) -> list[Version]:
    """The versions that have a bundle: in the source, or with no source in the workspace itself.

    Where any of the original's current releases is among them, its old and auxiliary ones are left out.
    """
    local_bundles = workspace.glob("releases/*/*.tar.zst")
    names = set(source.bundles) if source else {bundle.parent.name for bundle in local_bundles}
    return [
        Version.at(workspace, name) for name in (CURRENT_IDS if names & set(CURRENT_IDS) else sorted(names))
    ]


def download_each(
    versions: Sequence[Version], source: DatasetRevision | None, *, packed: bool, force: bool, unpack: bool
) -> tuple[list[Download], dict[str, ArbError]]:
    """Download the versions. One that fails stops no other, and its error is returned by its name."""
    done = []
    failures = {}
    for version in versions:
        try:
            if source and packed:
                done.append(_download_packed(version, source, force=force))
            else:
                done.append(_download(version, source, force=force, unpack=unpack))
        except ArbError as error:
            failures[version.name] = error
    return done, failures


def _download(version: Version, source: DatasetRevision | None, *, force: bool, unpack: bool) -> Download:
    """Fetch a bundle, or with no source take the one in the workspace, and check or extract it."""
    with locked(version.releases):
        bundle = _fetch_bundle(version, source, force=force) if source else _local_bundle(version)
        if unpack:
            sha256 = extract(bundle, version, force=force)
        else:
            with bundle.open("rb") as stream:
                sha256 = check_digest(stream, bundle)
    return Download(
        version=version.name,
        archive=str(bundle),
        checksum=str(checksum_path(bundle)),
        sha256=sha256,
        downloaded=source is not None,
        extracted=unpack,
    )


def _download_packed(version: Version, source: DatasetRevision, *, force: bool) -> Download:
    """Fetch the samples and the packed corpus, and nothing else."""
    _published_bundle(version, source)
    with locked(version.releases):
        files = _packed_files(version, source)
        files_digest = digest(files)
        extraction = Extraction(version)
        if force or not extraction.holds(files_digest) or not _is_whole(version, files):
            if not force:
                extraction.refuse_to_replace(files_digest)
            extraction.install(_stage_packed(version, source, files), files_digest)
        remove(_staging(version))
    return Download(version=version.name, sha256=files_digest, downloaded=True, extracted=True)


def _is_whole(version: Version, files: Mapping[str, str]) -> bool:
    """Whether all the files are still there. Raises where one has changed."""
    digests = {_place_of(name, version): sha256 for name, sha256 in files.items()}
    if changed := [path for path, sha256 in digests.items() if path.exists() and sha256_file(path) != sha256]:
        raise damaged_error(changed, version)
    return all(map(Path.exists, digests))


def _packed_files(version: Version, source: DatasetRevision) -> dict[str, str]:
    """Returns the digest of each `packed/<v>/<folder>/<file>`, and of the report that says how it was scored."""
    # The index's type brings the scoring code with it, which no other download needs.
    from curation.release.hub.index import ReleaseIndex, index_path

    name = index_path(version.name)
    if name not in source.state.files:
        cause = f"{version.name} was published without a packed corpus"
        raise DataError(cause, fix="Download it without --packed.")
    written = read_json(source.fetch(name, _staging(version)))
    require("release", written, Path(name))
    index = from_valid_json(ReleaseIndex, written, Path(name))
    packed = re.compile(rf"packed/{version.name}/\w+/\w[\w.-]*|reports/{version.name}/{HEALTH}")
    return {path: sha256 for path, sha256 in index.sha256.items() if packed.fullmatch(path)}


def _stage_packed(version: Version, source: DatasetRevision, files: Mapping[str, str]) -> Version:
    """Fetch the files, and lay them out as a workspace beside the real one."""
    staging = _staging(version)
    fetched = [source.fetch(name, staging, sha256) for name, sha256 in files.items()]
    staged = Version(staging / "workspace", version.name)
    for name, path in zip(files, fetched, strict=True):
        _place_of(name, staged).parent.mkdir(parents=True, exist_ok=True)
        path.replace(_place_of(name, staged))
    return staged


def _place_of(name: str, version: Version) -> Path:
    """Returns where a file of the dataset goes in a workspace."""
    path = Path(name)
    return version.folder("reports" if path.name == HEALTH else path.parent.name) / path.name


def _staging(version: Version) -> Path:
    """The folder for downloads. It outlives a failure, so that the next run goes on from what has arrived."""
    return version.releases / ".download"


def _published_bundle(version: Version, source: DatasetRevision) -> str:
    """The bundle's path in the dataset. Raises if the version is not there."""
    bundles = source.bundles
    if version.name not in bundles:
        cause = f"{source.hub.repo_id} has no version {version.name}"
        raise DataError(cause, fix=f"It has {some(bundles, 12) or 'none'}.")
    return bundles[version.name]


def _fetch_bundle(version: Version, source: DatasetRevision, *, force: bool) -> Path:
    name = _published_bundle(version, source)
    bundle = version.root / name
    staging = _staging(version)
    checksum = source.fetch(f"{name}.sha256", staging)
    sha256 = recorded_digest(staging / name).lower()
    if not bundle.exists() or sha256_file(bundle) != sha256:
        if bundle.exists() and not force:
            raise DataError(
                "another bundle of this name is here", path=bundle, fix="Pass --force to replace it."
            )
        source.fetch(name, staging, sha256).replace(bundle)
    checksum.replace(checksum_path(bundle))
    remove(staging)
    return bundle


def _local_bundle(version: Version) -> Path:
    bundles = version.bundles()
    published = version.bundle(PUBLISHED_NAME)
    if published in bundles:
        return published
    if not bundles:
        raise DataError("there is no such bundle", path=published, fix="Run without --skip-download.")
    if len(bundles) > 1:
        cause = f"several bundles: {some(path.name for path in bundles)}"
        raise DataError(cause, path=version.releases, fix="Keep one.")
    return bundles[0]
