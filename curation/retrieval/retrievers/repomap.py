"""The published Aider-style RepoMap: query match, personalised PageRank and affinity."""

import math
from dataclasses import dataclass

import numpy as np

from curation.core.jsonl import Json
from curation.corpus.filters import is_code, is_test
from curation.retrieval.ordering import Floats, best_first, scaled
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.repo_graph import RepoGraph, RepoIndex
from curation.retrieval.words import tokenize
from curation.samples.sample import Query

_PATH_BONUS = 20.0
_FILE_NAME_BONUS = 7.0
_MENTION_AFFINITY = 0.4
_STEPS = 24
_DAMPING = 0.85


@dataclass(frozen=True)
class _Leaning:
    source: float = 0.0
    test: float = 0.0
    given: float = 0.0
    near_given: float = 0.0


_LEANINGS = {
    "code2test": _Leaning(test=1.0),
    "comment2context": _Leaning(given=-1.0, near_given=0.8),
    "trace2code": _Leaning(source=0.5, test=-0.2),
}


@dataclass(frozen=True)
class RepoMap(Retriever):
    mode = "repomap"

    query_weight: float = 0.65
    pagerank_weight: float = 0.25
    affinity_weight: float = 0.10
    max_symbol_refs_per_file: int = 80

    @property
    def label(self) -> str:
        return "aider-style-repomap"

    def describe(self) -> Json:
        weights = {
            "query": self.query_weight,
            "pagerank": self.pagerank_weight,
            "affinity": self.affinity_weight,
        }
        return {"mode": self.mode, "model": self.label, "weights": weights}

    def rank(self, request: Request) -> Ranking:
        if not request.candidates:
            return Ranking([])
        index = request.shard.index(RepoIndex)
        graph = index.graph(request.snapshot, self.max_symbol_refs_per_file)
        match, affinity = _query_scores(index, graph, request.query), _affinity(graph, request.query)
        scores = (
            self.query_weight * scaled(match)
            + self.pagerank_weight * scaled(_pagerank(graph, match + np.maximum(affinity, 0)))
            + self.affinity_weight * scaled(affinity)
        )
        candidates = set(request.candidates)
        return Ranking([path for path in best_first(graph.paths, scores) if path in candidates])


def _query_scores(index: RepoIndex, graph: RepoGraph, query: Query) -> Floats:
    terms = index.tokens.known(tokenize(query.text))
    holders = np.diff(index.tokens.select(graph.rows, terms).indptr).tolist()
    weights = {
        token: (1 + math.log(repeats)) * (math.log((len(graph.paths) + 1) / (count + 1)) + 1)
        for (token, repeats), count in zip(terms.items(), holders, strict=True)
    }
    scores = np.zeros(len(graph.paths))
    # The sets nest, so a path token counts three times and a symbol token twice.
    for counts in (index.tokens, index.name_tokens, index.path_tokens):
        known = counts.known(weights)
        scores += counts.select(graph.rows, known).sign() @ np.array([weights[token] for token in known])
    text = query.text.lower()
    scores += [
        _PATH_BONUS * (path in text) + _FILE_NAME_BONUS * (path.rpartition("/")[2] in text)
        for path in map(str.lower, graph.paths)
    ]
    scores /= np.sqrt(np.maximum(index.tokens.distinct[graph.rows], 1))
    return scores


def _affinity(graph: RepoGraph, query: Query) -> Floats:
    leaning, text = _LEANINGS.get(query.task.name, _Leaning()), query.text.lower()
    given_files = query.given_files[:1]
    mentioned = np.array([path.lower() in text for path in graph.paths], np.float64)
    given = np.array([path in given_files for path in graph.paths], np.float64)
    by_role = np.array(
        [leaning.test if is_test(path) else leaning.source * is_code(path) for path in graph.paths]
    )
    from_neighbours = graph.weights.sign() @ (mentioned + leaning.near_given * given)
    affinity: Floats = _MENTION_AFFINITY * mentioned + from_neighbours + leaning.given * given + by_role
    return affinity


def _pagerank(graph: RepoGraph, preference: Floats) -> Floats:
    # fsum is exact, so the result does not depend on how a CPU's vector units add up.
    total = math.fsum(preference.tolist())
    restart = preference / total if total > 0 else np.full(len(preference), 1 / len(preference))
    degrees = graph.weights.sum(axis=1)
    dangling = degrees == 0
    degrees[dangling] = 1
    ranks = restart
    for _ in range(_STEPS):
        stranded = math.fsum(ranks[dangling].tolist())
        ranks = (1 - _DAMPING) * restart + _DAMPING * (graph.weights @ (ranks / degrees) + stranded * restart)
    return ranks


RETRIEVERS = {"repomap": RepoMap, "aider-style-repomap": RepoMap}
