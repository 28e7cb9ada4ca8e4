"""The corpus is other people's code, so a bundle carries their licences."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import yaml

from curation.corpus.profiles.published import TRUNCATED
from curation.corpus.snapshot import Snapshot
from curation.reports import markdown
from curation.repos.finder import RepoFinder, folder_name

_LICENCE_FILE = re.compile(
    r"(?:licen[sc]es/[^/]+|(?:[\w.]+-)?(?:un)?licen[sc]e[^/]*|copying[^/]*|notice(?:\.\w+)?)", re.I
)
# Phrases of each text, all of which must be there, in lower case and without punctuation.
_PHRASES = {
    "MIT": ("permission is hereby granted free of charge", "notice and this permission notice"),
    "Apache-2.0": ("apache license version 2 0",),
    "BSD-3-Clause": ("redistribution and use in source and binary forms", "endorse or promote products"),
    "BSD-2-Clause": (
        "redistribution and use in source and binary forms",
        "redistributions in binary form must",
    ),
    "ISC": ("distribute this software for any purpose with or without fee is hereby granted",),
    "MPL-2.0": ("mozilla public license version 2 0",),
    "EPL-2.0": ("eclipse public license v 2 0",),
    "AGPL-3.0": ("gnu affero general public license version 3 19 november",),
    "LGPL-3.0": ("gnu lesser general public license version 3 29 june",),
    "LGPL-2.1": ("gnu lesser general public license version 2 1 february",),
    "GPL-3.0": ("gnu general public license version 3 29 june",),
    "GPL-2.0": ("gnu general public license version 2 june",),
    "Unlicense": ("free and unencumbered software released into the public domain",),
    "CC0-1.0": ("cc0 1 0 universal",),
    "BSL-1.0": ("boost software license version 1 0",),
    "Zlib": ("altered source versions must be plainly marked",),
    "PSF-2.0": ("python software foundation license version 2",),
}
# These take rights away from a licence that they quote.
_RESTRICTIONS = ("commons clause", "business source license", "elastic license", "server side public license")


@dataclass
class Licensing:
    """One repository's, over all its base commits."""

    ids: set[str] = field(default_factory=set)
    # Each distinct text, with its file's name.
    texts: dict[str, str] = field(default_factory=dict)
    unrecognised_at: list[str] = field(default_factory=list)


def identify(text: str) -> str | None:
    words = " ".join(re.findall(r"[a-z0-9]+", text.lower()))
    if any(phrase in words for phrase in _RESTRICTIONS):
        return None
    # A file may quote its dependencies' licences after its own, so the earliest wins.
    found = [
        (words.find(its[0]), n, name)
        for n, (name, its) in enumerate(_PHRASES.items())
        if all(p in words for p in its)
    ]
    return min(found)[2] if found else None


def survey(snapshots: Iterable[Snapshot], finder: RepoFinder) -> dict[str, Licensing]:
    found: dict[str, Licensing] = {}
    known: dict[str, tuple[str, str | None]] = {}
    for snapshot in snapshots:
        licensing, ids = found.setdefault(snapshot.ref.repo, Licensing()), set()
        for path in (
            path for path in snapshot.files if path.count("/") < 2 and _LICENCE_FILE.fullmatch(path)
        ):
            document = snapshot.files[path]
            if document.key not in known:
                text = _whole_text(snapshot, path, finder)
                known[document.key] = text, identify(text)
            text, name = known[document.key]
            licensing.texts.setdefault(text, path.rpartition("/")[2])
            ids |= {name} if name else set()
        licensing.ids |= ids
        licensing.unrecognised_at += [] if ids else [snapshot.ref.commit]
    return dict(sorted(found.items()))


def _whole_text(snapshot: Snapshot, path: str, finder: RepoFinder) -> str:
    """Chunk files cut a long licence off, so a clone that is at hand is asked for the rest."""
    document, (repo, commit) = snapshot.files[path], snapshot.ref
    text = document.unpack()[0] or document.head.text
    repository = finder.at_hand(repo, [commit]) if text.endswith(TRUNCATED) else None
    whole = repository.read_file(commit, path) if repository else None
    return whole.decode(errors="replace") if whole else text


def licence_files(found: dict[str, Licensing]) -> dict[str, str]:
    """`DATA_LICENSE.md`, its data, and the texts, by their path in the reports folder."""
    files, rows = {}, []
    for repo, licensing in found.items():
        folder = f"licenses/{folder_name(repo)}"
        for text, name in licensing.texts.items():
            safe = re.sub(r"[^\w.-]", "_", name)
            places = (
                f"{folder}/{safe}{f'.{number}' * (number > 1)}"
                for number in range(1, len(licensing.texts) + 1)
            )
            files[next(place for place in places if place not in files)] = text
        doubt = [f"not recognised at {len(licensing.unrecognised_at)} base commits"] * bool(
            licensing.unrecognised_at
        )
        cut = " (cut off, as the corpus has them)" * any(text.endswith(TRUNCATED) for text in licensing.texts)
        rows.append(
            (
                repo,
                ", ".join([*sorted(licensing.ids), *doubt]),
                f"{folder}/{cut}" if licensing.texts else None,
            )
        )
    preamble = (
        "# Data licence\n\nThe corpus redistributes files of the repositories below, and the queries quote their pull "
        "requests, comments and test output. All of that stays under its authors' terms. Licences were detected from "
        "the licence files at each base commit; single files may carry other terms. The labels, scores and reports "
        "are under the licence that the dataset card names.\n\n"
    )
    return files | {"DATA_LICENSE.md": preamble + markdown.table(("Repository", "Licence", "Texts"), rows)}


def citation(title: str, version: str, authors: list[str]) -> str:
    record = {
        "cff-version": "1.2.0",
        "message": "If you use this benchmark, please cite it.",
        "type": "dataset",
        "title": title,
        "version": version,
        "authors": [{"name": name} for name in authors],
    }
    return yaml.safe_dump(record, sort_keys=False, allow_unicode=True)
