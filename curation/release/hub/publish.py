"""`arb publish`: one guarded commit, checked afterwards, and then tagged. A published version never changes."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from curation.benchmark import FrozenBenchmark
from curation.core.errors import DataError, ServiceError, some
from curation.core.files import locked, write_file
from curation.core.progress import notice
from curation.core.records import from_valid_json
from curation.core.schemas import require
from curation.release.hub.card import write_card
from curation.release.hub.index import INDEX, ReleaseIndex, index_path
from curation.release.hub.objections import require_clean_results
from curation.release.hub.package import Package, build_package
from curation.release.hub.remote import Hub, Remote, RemoteState, StagingFolder, with_retries
from curation.release.hub.visibility import not_known_public
from curation.release.verify import check_run
from curation.reports.licences import CITATION, DATA_LICENCE
from curation.repos.finder import folder_name
from curation.scoring.records import Summary
from curation.scoring.run import SUMMARY_SUFFIX, details_path, read_summary
from curation.workspace.guard import refuse_frozen

_CARD = "README.md"
_INDEX_PATH = re.compile(rf"releases/\w+/{re.escape(INDEX)}")
_ENTRY_PATH = re.compile(rf"releases/(?P<version>\w+)/entries/[^/]+{re.escape(SUMMARY_SUFFIX)}")


@dataclass(frozen=True, kw_only=True)
class PublishOptions:
    """Where a version goes, and what goes with it."""

    repo_id: str
    # A folder to write into, instead of the Hub.
    stage: Path | None = None
    # None makes it public only if all its repositories are known to be.
    private: bool | None = None
    # Later systems' summaries, for the leaderboard.
    entries: Sequence[Path] = ()


@dataclass(frozen=True)
class Publication:
    """What publishing did."""

    # Empty for a staged folder.
    commit: str
    files_added: int


@dataclass(frozen=True)
class _Upload:
    package: Package
    # The later systems' local files, by their path in the dataset.
    entries: Mapping[str, Path]
    remote: Remote
    repo_id: str
    scratch: Path


def publish(benchmark: FrozenBenchmark, options: PublishOptions) -> Publication:
    """Put a released version on the Hub, or into a folder that stands for it."""
    repo_id = options.repo_id
    # Raises unless the id is of the form owner/name.
    folder_name(repo_id)
    refuse_frozen(options.stage)
    with TemporaryDirectory() as folder, locked(benchmark.frozen.version.releases):
        scratch = Path(folder)
        package = build_package(benchmark, repo_id, scratch)
        entries = _entry_files(package, options.entries)
        remote = StagingFolder(options.stage) if options.stage else _open_dataset(benchmark, options)
        upload = _Upload(package=package, entries=entries, remote=remote, repo_id=repo_id, scratch=scratch)
        return with_retries(lambda: _commit_and_tag(upload), repo_id)


def _entry_files(package: Package, summaries: Sequence[Path]) -> dict[str, Path]:
    """Later results, checked against the version, by their place beside its bundle."""
    files = {}
    for summary in summaries:
        if not summary.name.endswith(SUMMARY_SUFFIX):
            raise DataError(f"a leaderboard entry is a file named <name>{SUMMARY_SUFFIX}", path=summary)
        check_run(summary, package.frozen)
        if read_summary(summary).get("evaluated") != len(package.frozen.samples):
            raise DataError("a leaderboard entry must score every sample of the version", path=summary)
        require_clean_results([details_path(summary)])
        for path in (details_path(summary), summary):
            files[f"releases/{package.index.version}/entries/{path.name}"] = path
    return files


def _open_dataset(benchmark: FrozenBenchmark, options: PublishOptions) -> Hub:
    """Create the dataset if need be. One that exists keeps its visibility, so a public one is pointed out."""
    repo_id = options.repo_id
    hub = Hub(repo_id)
    unknown = not_known_public(benchmark) if options.private is None else []
    doubt = f"{some(unknown)} is not known to be public"
    with_retries(lambda: hub.create(private=bool(options.private or unknown)), repo_id)
    state = with_retries(hub.state, repo_id)
    if state.is_private:
        if options.private is False:
            raise DataError(
                f"{repo_id} exists and is private", fix="Make it public on the Hub, or leave out --public."
            )
        notice(
            f"{repo_id} is private"
            + (f", since {doubt}. Its settings on the Hub can open it." if unknown else ".")
        )
        return hub
    if options.private:
        raise DataError(f"{repo_id} exists and is public", fix="Make it private, or leave out --private.")
    if unknown and index_path(benchmark.frozen.version.name) not in state.files:
        raise DataError(f"{repo_id} is public, and {doubt}", fix="If anyone may read that, pass --public.")
    notice(f"{repo_id} is public: anyone can read what is published.")
    return hub


def _commit_and_tag(upload: _Upload) -> Publication:
    """Safe to call again after any failure: it does only what the remote still lacks."""
    package = upload.package
    remote = upload.remote
    version = package.index.version
    state = remote.state()
    tagged = remote.tagged(version)
    _refuse_other_bytes(upload, state, tagged)

    is_new = index_path(version) not in state.files
    wanted = {**upload.entries, **package.files} if is_new else upload.entries
    adding = {name: path for name, path in wanted.items() if name not in state.files}
    commit = state.commit
    if adding:
        adding = _root_files(upload, state, adding) | adding
        message = f"Publish {version}" if is_new else f"Add leaderboard entries for {version}"
        commit = remote.commit(state, adding, message)

    landed = remote.state(commit)
    to_check = adding or {package.index.bundle: package.files[package.index.bundle]}
    wrong = [name for name, path in to_check.items() if not landed.holds(name, path)]
    if wrong:
        cause = f"after the upload {some(wrong)} differs from what was sent"
        raise ServiceError(cause, fix=f"{version} was not tagged.")
    if not tagged:
        remote.tag(version, commit)
    return Publication(commit, len(adding))


def _refuse_other_bytes(upload: _Upload, state: RemoteState, tagged: RemoteState | None) -> None:
    """Raise if the remote has this version, or one of these entries, with other content."""
    index = upload.package.index
    bundle = upload.package.files[index.bundle]
    has_a_bundle = any(
        re.fullmatch(rf"releases/{index.version}/[^/]+\.tar\.zst", name) for name in state.files
    )
    main_differs = has_a_bundle and not state.holds(index.bundle, bundle)
    tag_differs = tagged is not None and not tagged.holds(index.bundle, bundle)
    if main_differs or tag_differs:
        cause = f"{index.version} is already published in {upload.repo_id}, with other bytes"
        raise DataError(cause, fix="Freeze a new version.")
    changed = [
        name for name, path in upload.entries.items() if name in state.files and not state.holds(name, path)
    ]
    if changed:
        raise DataError(
            f"{some(changed)} is already published, with other bytes", fix="Give the entry a new name."
        )


def _root_files(upload: _Upload, state: RemoteState, adding: Mapping[str, Path]) -> dict[str, Path]:
    """The files at the dataset's root: the card, and a new version's licence page and citation."""
    card = upload.scratch / _CARD
    write_file(card, _card_text(upload, state, adding))
    files = {_CARD: card}
    for name in (DATA_LICENCE, CITATION):
        report = f"reports/{upload.package.index.version}/{name}"
        if report in adding:
            files[name] = adding[report]
    return files


def _card_text(upload: _Upload, state: RemoteState, adding: Mapping[str, Path]) -> str:
    """The card is made from every version's index, so that earlier ones stay in it."""

    def read(name: str, schema: str) -> object:
        place = Path(upload.repo_id, name)
        content = adding[name].read_bytes() if name in adding else upload.remote.read(state, name)
        try:
            value = json.loads(content)
        except ValueError as error:
            raise DataError("is not valid JSON", path=place) from error
        require(schema, value, place)
        return value

    indexes = []
    entries: defaultdict[str, dict[str, Summary]] = defaultdict(dict)
    for name in sorted({*state.files, *adding}):
        entry = _ENTRY_PATH.fullmatch(name)
        if entry:
            entries[entry["version"]][name] = cast(Summary, read(name, "summary"))
        elif _INDEX_PATH.fullmatch(name):
            indexes.append(from_valid_json(ReleaseIndex, read(name, "release"), Path(upload.repo_id, name)))
    existing = upload.remote.read(state, _CARD).decode(errors="replace") if _CARD in state.files else ""
    return write_card(existing, upload.repo_id, indexes, entries)
