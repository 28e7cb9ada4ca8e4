"""`arb publish`: one guarded commit, checked afterwards, and then tagged. A published version never changes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.core.errors import DataError, ServiceError, some
from curation.core.files import write_file
from curation.core.jsonl import Json
from curation.core.schemas import require
from curation.release.hub.card import write_card
from curation.release.hub.package import INDEX, Package
from curation.release.hub.remote import Remote, State
from curation.release.verify import check_run
from curation.scoring.run import SUMMARY_SUFFIX, details_path, read_summary

_CARD = "README.md"
_INDEX_PATH = re.compile(rf"releases/\w+/{re.escape(INDEX)}")
_ENTRY_PATH = re.compile(rf"releases/(\w+)/entries/[^/]+{re.escape(SUMMARY_SUFFIX)}")


@dataclass(frozen=True)
class Published:
    commit: str
    files_added: int


def entry_files(package: Package, summaries: Sequence[Path]) -> dict[str, Path]:
    """Later results, checked against the version, by their place beside its bundle."""
    files: dict[str, Path] = {}
    for summary in summaries:
        if not summary.name.endswith(SUMMARY_SUFFIX):
            raise DataError(f"a leaderboard entry is a file named <name>{SUMMARY_SUFFIX}", path=summary)
        check_run(summary, package.frozen)
        if read_summary(summary).get("evaluated") != len(package.frozen.samples):
            raise DataError("a leaderboard entry must score every sample of the version", path=summary)
        files |= {
            f"releases/{package.index['version']}/entries/{its.name}": its
            for its in (details_path(summary), summary)
        }
    return files


def publish(
    package: Package, entries: Mapping[str, Path], remote: Remote, repo_id: str, scratch: Path
) -> Published:
    """Safe to call again after any failure: it does only what the remote still lacks."""
    version, state = package.index["version"], remote.state()
    bundle = package.index["bundle"], package.files[package.index["bundle"]]
    rivals = [name for name in state.files if re.fullmatch(rf"releases/{version}/[^/]+\.tar\.zst", name)]
    tagged = remote.tagged(version)
    if (rivals and not state.holds(*bundle)) or (tagged and not tagged.holds(*bundle)):
        raise DataError(
            f"{version} is already published in {repo_id}, with other bytes", fix="Freeze a new version."
        )
    if changed := [
        name for name, path in entries.items() if name in state.files and not state.holds(name, path)
    ]:
        raise DataError(
            f"{some(changed)} is already published, with other bytes", fix="Give the entry a new name."
        )
    is_new = f"releases/{version}/{INDEX}" not in state.files
    adding = {
        name: path
        for name, path in {**entries, **(package.files if is_new else {})}.items()
        if name not in state.files
    }
    commit = state.commit
    if adding:
        adding = _top_files(package, adding, remote, state, repo_id, scratch) | adding
        commit = remote.commit(
            state, adding, f"Publish {version}" if is_new else f"Add leaderboard entries for {version}"
        )
    landed = remote.state(commit)
    if wrong := [name for name, path in (adding or dict([bundle])).items() if not landed.holds(name, path)]:
        raise ServiceError(
            f"after the upload {some(wrong)} differs from what was sent", fix=f"{version} was not tagged."
        )
    if not tagged:
        remote.tag(version, commit)
    return Published(commit, len(adding))


def _top_files(
    package: Package, adding: Mapping[str, Path], remote: Remote, state: State, repo_id: str, scratch: Path
) -> dict[str, Path]:
    """The card is made from every version's index, so that earlier ones stay in it."""

    def read(name: str, schema: str) -> Json:
        try:
            value: Json = json.loads(
                adding[name].read_bytes() if name in adding else remote.read(state, name)
            )
        except ValueError as error:
            raise DataError("is not valid JSON", path=f"{repo_id}/{name}") from error
        require(schema, value, Path(repo_id, name))
        return value

    names = sorted({*state.files, *adding})
    entries: dict[str, dict[str, Json]] = {}
    for entry in filter(None, map(_ENTRY_PATH.fullmatch, names)):
        entries.setdefault(entry[1], {})[entry[0]] = read(entry[0], "summary")
    indexes = [read(name, "release") for name in names if _INDEX_PATH.fullmatch(name)]
    existing = remote.read(state, _CARD).decode(errors="replace") if _CARD in state.files else ""
    write_file(scratch / _CARD, write_card(existing, repo_id, indexes, entries))
    reports = {
        name: f"reports/{package.index['version']}/{name}" for name in ("DATA_LICENSE.md", "CITATION.cff")
    }
    return {_CARD: scratch / _CARD} | {
        name: adding[report] for name, report in reports.items() if report in adding
    }
