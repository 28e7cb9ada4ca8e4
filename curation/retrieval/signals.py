"""The evidence that `hybrid` weighs: for each signal, one value from 0 to 1 per file."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np

from curation.languages.roles import Role, role_of
from curation.logs.frames import find_frames
from curation.retrieval.file_facts import FileFacts, count_terms, file_facts
from curation.retrieval.imports import resolve_imports
from curation.retrieval.ordering import Floats, scaled
from curation.retrieval.protocol import Request
from curation.retrieval.words import twin_stem

_K1, _B = 1.2, 0.6
# In commits. What changed together long ago says less.
_HALF_LIFE = 300
_MAX_FILES_CHANGED = 40
_TEST_WORDS = {"test", "spec", "unittest"}
_PATH_LIKE = re.compile(r"(?<![\w./-])[\w./-]++")


def signals(request: Request, paths: Sequence[str]) -> dict[str, Floats]:
    """For `paths`, which are weighed against one another."""
    known, files = request.shard.index(file_facts), request.snapshot.files
    facts, query = [known[path, files[path]] for path in paths], request.query
    framed, mentioned = _named_in(query.prose, request)
    anchors = list(dict.fromkeys([*query.given_files, *framed, *mentioned]))
    present = {path: known[path, files[path]] for path in anchors if path in files}
    # A hunk is part of the question; the paths of given files are weighed apart.
    asked = count_terms(
        "\n".join(str(its) for key, its in query.fields.items() if key in _text_fields(request))
    )
    headline, given_words = (
        count_terms(query.prose.strip().partition("\n")[0]),
        set().union(*map(_name_terms, anchors)),
    )
    anchor_symbols = dict.fromkeys(sorted(set().union(*(its.symbols for its in present.values()))), 1)
    stems = set(map(twin_stem, anchors)) - {""}
    values: dict[str, Sequence[float] | Floats] = {
        "text": _bm25(asked, facts),
        "headline": _bm25(headline, facts),
        "anchor_names_in_text": _bm25(dict.fromkeys(sorted(given_words), 1), facts),
        "uses_anchor_symbols": _bm25(anchor_symbols, facts),
        "defines_asked": _overlap(asked, [its.symbols for its in facts]),
        "defines_what_anchors_use": _overlap(
            set().union(*(its.terms for its in present.values())), [its.symbols for its in facts]
        ),
        "path": _overlap(asked, [_path_terms(path) for path in paths]),
        "headline_in_name": _overlap(headline, [_name_terms(path) for path in paths]),
        "name_like_anchor": _overlap(given_words, [_name_terms(path) for path in paths]),
        "path_like_anchor": _overlap(
            set().union(*map(_path_terms, anchors)), [_path_terms(path) for path in paths]
        ),
        "twin": [twin_stem(path) in stems for path in paths],
        "import": _import_links(paths, facts, present),
        "frame": [path in framed for path in paths],
        "mentioned": [path in mentioned for path in paths],
        **_from_history(request, paths, set(anchors)),
        "size": [math.log(1 + its.length) for its in facts],
    }
    return {name: scaled(np.array(its, np.float64)) for name, its in values.items()}


def _text_fields(request: Request) -> tuple[str, ...]:
    return *request.query.task.prose_fields, *request.query.task.patch_fields, "pr_title", "diff_hunk_context"


def _named_in(text: str, request: Request) -> tuple[list[str], list[str]]:
    """The files that stack frames point to, and others that the text names unmistakably."""
    by_name = defaultdict(list)
    for path in request.snapshot.files:
        by_name[path.rpartition("/")[2]].append(path)

    def resolve(typed: str) -> list[str]:
        fits = [
            p
            for p in by_name.get(typed.rpartition("/")[2], ())
            if f"/{p}".endswith(f"/{typed}") or typed.endswith(f"/{p}")
        ]
        return [typed] if typed in fits else fits if len(fits) < 3 else []

    frames = [frame.path.removeprefix("./") for frame in find_frames(text)]
    # A test that is new in the change is at no base commit, and its name still tells.
    framed = [path for typed in frames for path in resolve(typed) or [typed] * (role_of(typed) is Role.TEST)]
    return framed, [
        path
        for word in _PATH_LIKE.findall(text)
        if "." in word.strip(".")
        for path in resolve(word.strip("."))
    ]


def _bm25(query: Mapping[str, int], facts: Sequence[FileFacts]) -> Floats:
    lengths = np.array([its.length for its in facts], np.float64)
    damping, scores = _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1)), np.zeros(len(facts))
    for term, repeats in query.items():
        counts = np.array([its.terms.get(term, 0) for its in facts], np.float64)
        scores += (
            (1 + math.log(repeats)) * _idf(np.count_nonzero(counts), len(facts)) * counts / (counts + damping)
        )
    return scores


def _overlap(wanted: Collection[str], sets: Sequence[frozenset[str]]) -> list[float]:
    shared = [its.intersection(wanted) for its in sets]
    holders = Counter(term for its in shared for term in its)
    return [
        math.fsum(_idf(holders[t], len(sets)) for t in its) / (1 + len(whole)) ** 0.25
        for its, whole in zip(shared, sets, strict=True)
    ]


def _idf(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


@lru_cache(maxsize=2**16)
def _path_terms(path: str) -> frozenset[str]:
    return frozenset(count_terms(posixpath.splitext(path)[0])) - _TEST_WORDS


def _name_terms(path: str) -> frozenset[str]:
    return _path_terms(path.rpartition("/")[2])


def _import_links(
    paths: Sequence[str], facts: Sequence[FileFacts], anchors: Mapping[str, FileFacts]
) -> list[float]:
    everything = dict(zip(paths, facts, strict=True)) | dict(anchors)
    order = list(everything)
    pairs = resolve_imports(order, (its.imports for its in everything.values()))
    linked = {order[other] for pair in pairs for one, other in (pair, pair[::-1]) if order[one] in anchors}
    return [path in linked for path in paths]


def _from_history(request: Request, paths: Sequence[str], anchors: set[str]) -> dict[str, list[float]]:
    churn: defaultdict[str, float] = defaultdict(float)
    together: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for age, changed in enumerate(request.history):
        if len(changed) <= _MAX_FILES_CHANGED:
            weight = 0.5 ** (age / _HALF_LIFE) / math.sqrt(len(changed) or 1)
            for path in changed:
                churn[path] += weight
                for anchor in anchors.intersection(changed) - {path}:
                    together[anchor][path] += weight
    # Each anchor has one vote, shared among the files that changed with it.
    votes = [
        (its, 0.5 + math.fsum(its.get(path, 0) for path in paths)) for _, its in sorted(together.items())
    ]
    return {
        "co_change": [
            math.sqrt(math.fsum(its.get(path, 0) / total for its, total in votes)) for path in paths
        ],
        "churn": [math.log(1 + 4 * churn.get(path, 0)) for path in paths],
    }
