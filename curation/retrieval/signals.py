"""The evidence that `hybrid` weighs: for each signal, one value from 0 to 1 per file."""

import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from curation.retrieval.file_facts import FileFacts, count_terms, file_facts
from curation.retrieval.mentions import FileFinder, question_text
from curation.retrieval.ordering import Floats, each_scaled
from curation.retrieval.protocol import Request
from curation.retrieval.related_files import import_pairs, subject_of
from curation.retrieval.words import idf

# BM25's saturation and length normalisation.
_K1 = 1.2
_B = 0.6
# In commits. What changed together long ago says less.
_HALF_LIFE = 300
_MAX_FILES_CHANGED = 40
_TEST_WORDS = {"test", "spec", "unittest"}


class _Anchors(NamedTuple):
    """The files that the query gives, has in a stack frame, or mentions."""

    paths: list[str]
    framed: list[str]
    mentioned: list[str]


class _Past(NamedTuple):
    """The weight of the changes that touched each path."""

    churn: Mapping[str, float]
    # For each anchor, counting only the changes that touched it too.
    together: Mapping[str, Mapping[str, float]]


def signals(request: Request, paths: Sequence[str]) -> dict[str, Floats]:
    """Each signal's values for `paths`, which are weighed against one another."""
    query = request.query
    files = request.snapshot.files
    facts = file_facts(request, paths)
    symbols = [file.symbols for file in facts]
    path_terms = [_path_terms(path) for path in paths]
    name_terms = [_name_terms(path) for path in paths]

    asked = count_terms(question_text(query))
    headline = count_terms(query.prose.strip().partition("\n")[0])

    anchors, framed, mentioned = request.derived(_anchors)
    at_base = [path for path in anchors if path in files]
    anchor_facts = dict(zip(at_base, file_facts(request, at_base), strict=True))
    anchor_names = _union(map(_name_terms, anchors))
    anchor_symbols = _union(file.symbols for file in anchor_facts.values())
    anchor_terms = _union(file.terms for file in anchor_facts.values())
    anchor_stems = set(map(subject_of, anchors)) - {""}

    values: dict[str, Sequence[float] | Floats] = {
        "text": bm25(asked, facts),
        "headline": bm25(headline, facts),
        "anchor_names_in_text": bm25(dict.fromkeys(sorted(anchor_names), 1), facts),
        "uses_anchor_symbols": bm25(dict.fromkeys(sorted(anchor_symbols), 1), facts),
        "defines_asked": _overlap(asked, symbols),
        "defines_what_anchors_use": _overlap(anchor_terms, symbols),
        "path": _overlap(asked, path_terms),
        "headline_in_name": _overlap(headline, name_terms),
        "name_like_anchor": _overlap(anchor_names, name_terms),
        "path_like_anchor": _overlap(_union(map(_path_terms, anchors)), path_terms),
        "twin": [subject_of(path) in anchor_stems for path in paths],
        "import": _import_links(paths, facts, anchor_facts),
        "frame": [path in framed for path in paths],
        "mentioned": [path in mentioned for path in paths],
        **_from_history(request.derived(_past), paths),
        "size": [math.log(1 + file.length) for file in facts],
    }
    return each_scaled(values)


def _anchors(request: Request) -> _Anchors:
    query = request.query
    finder = FileFinder(request.snapshot.files)
    framed = finder.in_frames(query.prose, request.roles)
    mentioned = finder.mentioned_in(query.prose)
    return _Anchors(list(dict.fromkeys([*query.given_files, *framed, *mentioned])), framed, mentioned)


def _union(groups: Iterable[Iterable[str]]) -> set[str]:
    return set().union(*groups)


def bm25(query: Mapping[str, int], facts: Sequence[FileFacts]) -> Floats:
    lengths = np.array([file.length for file in facts], np.float64)
    damping = _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1))
    terms = list(query)
    zeros = [0] * len(terms)
    cells = chain.from_iterable(map(file.terms.get, terms, zeros) for file in facts)
    # A row for each file, and a column for each term of the query.
    counts = np.fromiter(cells, np.int32).reshape(len(facts), len(terms))
    holders = np.count_nonzero(counts, axis=0).tolist()
    weights = [
        (1 + math.log(repeats)) * idf(count, len(facts))
        for repeats, count in zip(query.values(), holders, strict=True)
    ]
    scores: Floats = (np.array(weights) * counts / (counts + damping[:, None])).sum(axis=1)
    return scores


def _overlap(wanted: Collection[str], terms_by_file: Sequence[frozenset[str]]) -> list[float]:
    """For each file, how rare the wanted terms that it has are, with a slight discount for having many terms."""
    # Between two sets, Python goes through the smaller.
    wanted_terms = frozenset(wanted)
    shared_by_file = [terms & wanted_terms for terms in terms_by_file]
    holders = Counter(term for shared in shared_by_file for term in shared)
    rarity = {term: idf(count, len(terms_by_file)) for term, count in holders.items()}
    scores = []
    for shared, terms in zip(shared_by_file, terms_by_file, strict=True):
        scores.append(math.fsum(map(rarity.__getitem__, shared)) / (1 + len(terms)) ** 0.25)
    return scores


@lru_cache(maxsize=2**16)
def _path_terms(path: str) -> frozenset[str]:
    return frozenset(count_terms(posixpath.splitext(path)[0])) - _TEST_WORDS


def _name_terms(path: str) -> frozenset[str]:
    return _path_terms(path.rpartition("/")[2])


def _import_links(
    paths: Sequence[str], facts: Sequence[FileFacts], anchors: Mapping[str, FileFacts]
) -> list[float]:
    """For each path, whether it imports an anchor or an anchor imports it."""
    everything = dict(zip(paths, facts, strict=True)) | dict(anchors)
    linked = set()
    for importer, imported in import_pairs(everything):
        if importer in anchors:
            linked.add(imported)
        if imported in anchors:
            linked.add(importer)
    return [path in linked for path in paths]


def _past(request: Request) -> _Past:
    anchors = set(request.derived(_anchors).paths)
    churn: defaultdict[str, float] = defaultdict(float)
    together: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for age, changed in enumerate(request.history):
        if len(changed) <= _MAX_FILES_CHANGED:
            weight = 0.5 ** (age / _HALF_LIFE) / math.sqrt(len(changed) or 1)
            for path in changed:
                churn[path] += weight
            for anchor in anchors.intersection(changed):
                for path in changed:
                    if path != anchor:
                        together[anchor][path] += weight
    return _Past(churn, together)


def _from_history(past: _Past, paths: Sequence[str]) -> dict[str, list[float]]:
    """How often each path changed with an anchor (`co_change`), and at all (`churn`)."""
    churn, together = past
    # Each anchor has one vote, shared among the files that changed with it.
    shares = defaultdict(list)
    for partners in together.values():
        total = 0.5 + math.fsum(partners.get(path, 0) for path in paths)
        for path, weight in partners.items():
            shares[path].append(weight / total)
    co_change = [math.sqrt(math.fsum(shares.get(path, ()))) for path in paths]
    return {"co_change": co_change, "churn": [math.log(1 + 4 * churn.get(path, 0)) for path in paths]}
