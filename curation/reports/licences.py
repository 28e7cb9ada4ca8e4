"""The corpus is other people's code, so a bundle carries their licences."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import yaml
from msgspec import UNSET

from curation.corpus.profiles.published import TRUNCATED
from curation.corpus.snapshot import Snapshot
from curation.reports import markdown
from curation.reports.spdx import identify
from curation.repos.finder import RepoFinder, folder_name
from curation.workspace.sources import RepoLicences, Sources

DATA_LICENCE = "DATA_LICENSE.md"
CITATION = "CITATION.cff"

_LICENCE_FILE = re.compile(
    r"(?:licen[sc]es/[^/]+|(?:[\w.]+-)?(?:un)?licen[sc]e[^/]*|copying[^/]*|notice(?:\.\w+)?)", re.I
)
_PREAMBLE = (
    "# Data licence\n\nThe corpus redistributes files of the repositories below, and the queries quote their pull "
    "requests, comments and test output. All of that stays under its authors' terms. Licences were detected from "
    "the licence files at each base commit; single files may carry other terms. The labels, scores and reports "
    "are under the licence that the dataset card names.\n\n"
)


@dataclass(frozen=True)
class Licensing:
    """What one repository's licence files say, over all its base commits."""

    # SPDX ids.
    ids: set[str] = field(default_factory=set)
    # Each distinct text, with its file's name.
    texts: dict[str, str] = field(default_factory=dict)
    # The base commits at which no licence was recognised.
    unrecognised_at: list[str] = field(default_factory=list)


def survey(snapshots: Iterable[Snapshot], finder: RepoFinder) -> dict[str, Licensing]:
    """The licences of these snapshots, by repository."""
    licences: dict[str, Licensing] = {}
    # Each distinct file's text and SPDX id, by its key.
    already_read: dict[str, tuple[str, str | None]] = {}
    for snapshot in snapshots:
        licensing = licences.setdefault(snapshot.ref.repo, Licensing())
        ids = set()
        for path in filter(is_licence_file, snapshot.files):
            key = snapshot.files[path].key
            if key not in already_read:
                text = _whole_text(snapshot, path, finder)
                already_read[key] = (text, identify(text))
            text, spdx_id = already_read[key]
            licensing.texts.setdefault(text, posixpath.basename(path))
            if spdx_id:
                ids.add(spdx_id)
        licensing.ids.update(ids)
        if not ids:
            licensing.unrecognised_at.append(snapshot.ref.commit)
    return dict(sorted(licences.items()))


def is_licence_file(path: str) -> bool:
    # Counting slashes first spares most paths the pattern.
    return path.count("/") < 2 and _LICENCE_FILE.fullmatch(path) is not None


def _whole_text(snapshot: Snapshot, path: str, finder: RepoFinder) -> str:
    """Chunk files cut a long licence off, so a local clone is asked for the rest."""
    document = snapshot.files[path]
    whole_file, _ = document.unpack()
    text = whole_file or document.head.text
    if not text.endswith(TRUNCATED):
        return text
    repository = finder.get_offline(snapshot.ref.repo, [snapshot.ref.commit])
    from_git = repository.read_file(snapshot.ref.commit, path) if repository else None
    return from_git.decode(errors="replace") if from_git else text


def sources_of(licences: Mapping[str, Licensing], left_out: Mapping[str, tuple[str, ...]]) -> Sources:
    repos = {
        repo: RepoLicences(
            licenses=sorted(licensing.ids),
            unrecognised_at=licensing.unrecognised_at,
            left_out=left_out.get(repo) or UNSET,
        )
        for repo, licensing in licences.items()
    }
    return Sources(schema_version=1, repos=repos)


def licence_files(licences: Mapping[str, Licensing]) -> dict[str, str]:
    """The licence texts and the page that lists them, by their path in the reports folder."""
    files: dict[str, str] = {}
    rows = []
    for repo, licensing in licences.items():
        folder = f"licenses/{folder_name(repo)}"
        for text, name in licensing.texts.items():
            safe_name = re.sub(r"[^\w.-]", "_", name)
            files[_unused_path(f"{folder}/{safe_name}", files)] = text
        rows.append((repo, _licence_cell(licensing), _texts_cell(licensing, folder)))
    files[DATA_LICENCE] = _PREAMBLE + markdown.table(("Repository", "Licence", "Texts"), rows)
    return files


def _unused_path(path: str, files: Mapping[str, str]) -> str:
    """The path itself, else the path with .2, .3 and so on. A Mac tells no names apart by their case."""
    unused = path
    number = 1
    while unused.casefold() in map(str.casefold, files):
        number += 1
        unused = f"{path}.{number}"
    return unused


def _licence_cell(licensing: Licensing) -> str:
    parts = sorted(licensing.ids)
    if licensing.unrecognised_at:
        parts.append(f"not recognised at {len(licensing.unrecognised_at)} base commits")
    return ", ".join(parts)


def _texts_cell(licensing: Licensing, folder: str) -> str | None:
    if not licensing.texts:
        return None
    if any(text.endswith(TRUNCATED) for text in licensing.texts):
        return f"{folder}/ (cut off, as the corpus has them)"
    return f"{folder}/"


def citation(title: str, version: str, authors: Sequence[str]) -> str:
    """The text of a CITATION.cff."""
    record = {
        "cff-version": "1.2.0",
        "message": "If you use this benchmark, please cite it.",
        "type": "dataset",
        "title": title,
        "version": version,
        "authors": [{"name": name} for name in authors],
    }
    return yaml.safe_dump(record, sort_keys=False, allow_unicode=True)
