"""`arb download-benchmark`: fetch a release, check it, and extract it."""

from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.files import locked
from curation.core.jsonl import Json
from curation.core.recipe import PUBLISHED_NAME
from curation.core.workspace import Version
from curation.release.archive import check_digest, checksum_path
from curation.release.extract import extract

PUBLISHED_REPO = "eyuansu71/agent_retrieval_bench"


@dataclass(frozen=True)
class Source:
    repo_id: str = PUBLISHED_REPO
    revision: str | None = None
    token: str | None = None


def download(version: Version, source: Source | None, *, force: bool = False, unpack: bool = True) -> Json:
    """With no source, use the bundle that is already in the workspace."""
    with locked(version.releases):
        if source:
            from huggingface_hub import snapshot_download

            snapshot_download(
                source.repo_id,
                repo_type="dataset",
                revision=source.revision,
                token=source.token,
                local_dir=version.root,
                allow_patterns=f"releases/{version.name}/*",
            )
        bundle = _local_bundle(version)
        if unpack:
            sha256 = extract(bundle, version, force=force)
        else:
            with bundle.open("rb") as stream:
                sha256 = check_digest(stream, bundle)
    return {
        "version": version.name,
        "archive": str(bundle),
        "checksum": str(checksum_path(bundle)),
        "sha256": sha256,
        "downloaded": source is not None,
        "extracted": unpack,
    }


def _local_bundle(version: Version) -> Path:
    bundles, published = version.bundles(), version.bundle(PUBLISHED_NAME)
    if len(bundles) > 1 and published not in bundles:
        raise DataError(
            f"several bundles: {some(path.name for path in bundles)}", path=version.releases, fix="Keep one."
        )
    if not bundles:
        raise DataError("there is no such bundle", path=published, fix="Run without --skip-download.")
    return published if published in bundles else bundles[0]
