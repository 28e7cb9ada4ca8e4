"""The published Aider-style RepoMap: query match, personalised PageRank and affinity.

Its rules are a frozen specification, and do not follow `curation.languages`.
"""

import math
from dataclasses import dataclass

import numpy as np

from curation.corpus.filters import is_code, is_test
from curation.retrieval.ordering import Floats, best_first, scaled, with_confidence
from curation.retrieval.protocol import Description, Ranking, Request, Retriever
from curation.retrieval.repo_graph import RepoGraph, RepoIndex
from curation.retrieval.tokens import tokens_in
from curation.samples.query import Query

_PATH_BONUS = 20.0
_FILE_NAME_BONUS = 7.0
_MENTION_AFFINITY = 0.4
_STEPS = 24
_DAMPING = 0.85


@dataclass(frozen=True)
class _TaskBias:
    """The affinity that a task gives to source files, tests, the given file and its neighbours in the graph."""

    source: float = 0.0
    test: float = 0.0
    given: float = 0.0
    near_given: float = 0.0


_TASK_BIASES = {
    "code2test": _TaskBias(test=1.0),
    "comment2context": _TaskBias(given=-1.0, near_given=0.8),
    "trace2code": _TaskBias(source=0.5, test=-0.2),
}


@dataclass(frozen=True)
class RepoMap(Retriever):
    """Files by a weighted sum of the three scores, each scaled to at most 1."""

    mode = "repomap"

    query_weight: float = 0.65
    pagerank_weight: float = 0.25
    affinity_weight: float = 0.10
    max_symbol_refs_per_file: int = 80

    @property
    def label(self) -> str:
        return "aider-style-repomap"

    def describe(self) -> Description:
        weights = {
            "query": self.query_weight,
            "pagerank": self.pagerank_weight,
            "affinity": self.affinity_weight,
        }
        return {"mode": self.mode, "model": self.label, "weights": weights}

    def rank(self, request: Request) -> Ranking:
        if not request.candidates:
            return Ranking([])
        index = request.shard.derived(RepoIndex)
        graph = index.graph(request.snapshot, self.max_symbol_refs_per_file)
        match = _query_scores(index, graph, request.query)
        affinity = _affinity(graph, request.query)
        scores = (
            self.query_weight * scaled(match)
            + self.pagerank_weight * scaled(_pagerank(graph, match + np.maximum(affinity, 0)))
            + self.affinity_weight * scaled(affinity)
        )
        candidates = set(request.candidates)
        ranking = Ranking([path for path in best_first(graph.paths, scores) if path in candidates])
        # The sum is scaled for each query, and so says nothing of how well any file matches.
        return with_confidence(ranking, match)


def _query_scores(index: RepoIndex, graph: RepoGraph, query: Query) -> Floats:
    """How well each file's path, symbols and text match the query."""
    # Words of other scripts are known only to an index that counts them.
    terms = index.tokens.known(tokens_in(query.text, ascii_only=False))
    holders = np.diff(index.tokens.select(graph.rows, terms).indptr).tolist()
    weights = {
        token: (1 + math.log(repeats)) * (math.log((len(graph.paths) + 1) / (count + 1)) + 1)
        for (token, repeats), count in zip(terms.items(), holders, strict=True)
    }
    scores = np.zeros(len(graph.paths))
    # The sets nest, so a path token counts three times and a symbol token twice.
    for counts in (index.tokens, index.name_tokens, index.path_tokens):
        scores += counts.weigh(weights)[graph.rows]
    text = query.text.lower()
    scores += [
        _PATH_BONUS * (path in text) + _FILE_NAME_BONUS * (path.rpartition("/")[2] in text)
        for path in map(str.lower, graph.paths)
    ]
    scores /= np.sqrt(np.maximum(index.tokens.distinct[graph.rows], 1))
    return scores


def _affinity(graph: RepoGraph, query: Query) -> Floats:
    """What each file gains from being mentioned, from being next to one that is, and from the task."""
    bias = _TASK_BIASES.get(query.task.name, _TaskBias())
    text = query.text.lower()
    # The published baseline knows only the first given file.
    given_files = query.given_files[:1]
    mentioned = np.array([path.lower() in text for path in graph.paths], np.float64)
    given = np.array([path in given_files for path in graph.paths], np.float64)
    by_role = np.array([bias.test if is_test(path) else bias.source * is_code(path) for path in graph.paths])
    from_neighbours = graph.weights.sign() @ (mentioned + bias.near_given * given)
    affinity: Floats = _MENTION_AFFINITY * mentioned + from_neighbours + bias.given * given + by_role
    return affinity


def _pagerank(graph: RepoGraph, preference: Floats) -> Floats:
    """PageRank that restarts at files in proportion to `preference`."""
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
