"""A strong baseline with no model: text, symbols, imports, name twins, frames and co-change, weighed together."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from curation.core.resources import resource
from curation.retrieval.issue_signals import issue_signals
from curation.retrieval.ordering import best_first, with_confidence
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.signals import signals
from curation.samples.tasks import issue2code


@cache
def weights() -> dict[str, dict[str, float]]:
    """The signals' weights for each task, as `make tune` fits them."""
    return dict(json.loads(resource("retrieval", "hybrid_weights.json").read_bytes())["weights"])


def tuning() -> str:
    return "tbd"


def contenders(request: Request) -> tuple[list[str], list[str]]:
    """The candidates of the role that the task asks for, and the rest. Given files are in neither."""
    if request.is_eligible:
        return request.candidates, []
    query = request.query
    given = query.given_files
    paths = [path for path in request.candidates if path not in given]
    in_role = request.roles.having(query.task.gold_roles, paths)
    return in_role, sorted(set(paths).difference(in_role))


@dataclass(frozen=True)
class Hybrid(Retriever):
    """Files by a weighted sum of `signals`, those of the task's role before all others."""

    mode = "hybrid"

    # How much history it reads. 0 needs no repository.
    commits: int = 1_000

    @property
    def history_depth(self) -> int:
        return self.commits

    @property
    def uses_task(self) -> bool:
        return True

    def rank(self, request: Request) -> Ranking:
        task_weights = weights().get(request.query.task.name, weights()["other"])
        weigh = issue_signals if request.query.task == issue2code.TASK else signals
        ranked = []
        all_scores = []
        for paths in contenders(request):
            if paths:
                weighted = [task_weights[name] * values for name, values in weigh(request, paths).items()]
                all_scores.append(np.sum(weighted, axis=0))
                ranked += best_first(paths, all_scores[-1])
        return with_confidence(Ranking(ranked), all_scores[0]) if ranked else Ranking([])


RETRIEVERS = {"hybrid": Hybrid}
