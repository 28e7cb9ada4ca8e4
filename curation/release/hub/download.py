"""`arb download-benchmark`: fetch a release, check it, and put it in a workspace."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from curation.core.errors import DataError, some
from curation.core.files import locked, remove, sha256_file
from curation.core.jsonl import Json, digest, read_json
from curation.core.schemas import require
from curation.release.archive import check_digest, checksum_path
from curation.release.extract import Installation, extract
from curation.workspace.recipe import PUBLISHED_NAME
from curation.workspace.version import Version

if TYPE_CHECKING:
    from curation.release.hub.remote import Hub, State

_BUNDLE = re.compile(r"releases/([\w-]+)/[\w.+-]+\.tar\.zst")


@dataclass(frozen=True)
class Source:
    """A dataset at one commit, so that all that is fetched belongs together."""

    hub: "Hub"
    state: "State"

    @classmethod
    def open(cls, repo_id: str, revision: str | None, token: str | None) -> "Source":
        from curation.release.hub.remote import Hub, patiently

        hub = Hub(repo_id, token)
        return cls(hub, patiently(lambda: hub.state(revision), repo_id))

    @property
    def bundles(self) -> dict[str, str]:
        named = sorted(filter(_BUNDLE.fullmatch, self.state.files), key=lambda name: PUBLISHED_NAME in name)
        return {name.split("/")[1]: name for name in named}

    def fetch(self, name: str, folder: Path, sha256: str | None = None) -> Path:
        """The client checks only sizes. A damaged file is deleted, so that the next try does not trust it."""
        from curation.release.hub.remote import patiently

        fetch = self.hub.fetch_resuming if sha256 else self.hub.fetch
        path = patiently(lambda: fetch(self.state, name, folder), self.hub.repo_id)
        if sha256 and (actual := sha256_file(path)) != sha256:
            path.unlink()
            raise DataError(
                f"wrong checksum: {actual}, not {sha256}", path=name, fix="Run the command again."
            )
        return path


def download(version: Version, source: Source | None, *, force: bool = False, unpack: bool = True) -> Json:
    """With no source, use the bundle that is already in the workspace."""
    with locked(version.releases):
        bundle = _fetch_bundle(version, source, force) if source else _local_bundle(version)
        if unpack:
            sha256 = extract(bundle, version, force=force)
        else:
            with bundle.open("rb") as stream:
                sha256 = check_digest(stream, bundle)
    paths = {"version": version.name, "archive": str(bundle), "checksum": str(checksum_path(bundle))}
    return paths | {"sha256": sha256, "downloaded": source is not None, "extracted": unpack}


def download_packed(version: Version, source: Source, *, force: bool = False) -> Json:
    """The samples and the packed corpus, and nothing else."""
    _require_published(version, source)
    prefix, name, staging = (
        f"packed/{version.name}/",
        f"releases/{version.name}/release.json",
        _staging(version),
    )
    if name not in source.state.files:
        raise DataError(
            f"{version.name} was published without a packed corpus", fix="Download it without --packed."
        )
    with locked(version.releases):
        require("release", index := read_json(source.fetch(name, staging)), Path(name))
        wanted = {
            path: sha256
            for path, sha256 in index["sha256"].items()
            if re.fullmatch(rf"{prefix}\w+/\w[\w.-]*", path)
        }
        installation, identity = Installation(version), digest(wanted)
        if force or not installation.holds(identity):
            if not force:
                installation.refuse_to_replace(identity)
            fetched = [source.fetch(path, staging, sha256) for path, sha256 in wanted.items()]
            staged = Version(staging / "workspace", version.name)
            for path in fetched:
                staged.folder(path.parent.name).mkdir(parents=True, exist_ok=True)
                path.replace(staged.folder(path.parent.name) / path.name)
            installation.take(staged, identity)
        remove(staging)
    return {
        "version": version.name,
        "archive": None,
        "checksum": None,
        "sha256": identity,
        "downloaded": True,
        "extracted": True,
    }


def _staging(version: Version) -> Path:
    """Outlives a failure, so that the next run goes on from what has arrived."""
    return version.releases / ".download"


def _require_published(version: Version, source: Source) -> str:
    if version.name not in source.bundles:
        raise DataError(
            f"{source.hub.repo_id} has no version {version.name}",
            fix=f"It has {some(source.bundles, 12) or 'none'}.",
        )
    return source.bundles[version.name]


def _fetch_bundle(version: Version, source: Source, force: bool) -> Path:
    name, staging = _require_published(version, source), _staging(version)
    bundle, checksum = version.root / name, source.fetch(f"{name}.sha256", staging)
    sha256 = checksum.read_text(errors="replace").lower()[:64]
    if not bundle.exists() or sha256_file(bundle) != sha256:
        if bundle.exists() and not force:
            raise DataError(
                "another bundle of this name is here", path=bundle, fix="Pass --force to replace it."
            )
        source.fetch(name, staging, sha256 or "a digest").replace(bundle)
    checksum.replace(checksum_path(bundle))
    remove(staging)
    return bundle


def _local_bundle(version: Version) -> Path:
    bundles, published = version.bundles(), version.bundle(PUBLISHED_NAME)
    if len(bundles) > 1 and published not in bundles:
        raise DataError(
            f"several bundles: {some(path.name for path in bundles)}", path=version.releases, fix="Keep one."
        )
    if not bundles:
        raise DataError("there is no such bundle", path=published, fix="Run without --skip-download.")
    return published if published in bundles else bundles[0]
