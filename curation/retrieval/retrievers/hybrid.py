"""A strong baseline with no model: text, symbols, imports, name twins, frames and co-change, weighed together."""

import json
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain

import numpy as np

from curation.core.jsonl import Json
from curation.core.resources import resource
from curation.retrieval.issue_signals import issue_signals
from curation.retrieval.ordering import best_first, with_confidence
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.signals import signals
from curation.samples.query import Query
from curation.samples.task import UNTOLD, Task, tasks
from curation.samples.tasks import issue2code

# Ends the name of a set of weights that was fitted without history.
NO_HISTORY = ", with no history"


@cache
def _fitted() -> Json:
    return dict(json.loads(resource("retrieval", "hybrid_weights.json").read_bytes()))


def weights() -> dict[str, dict[str, float]]:
    """The signals' weights for each task, as `make tune` fits them."""
    return dict(_fitted()["weights"])


def tuning() -> str:
    """Says what was tuned on what."""
    return (
        f"Its weights were fitted on samples that arb mined from {', '.join(_fitted()['repositories'])}. "
        "Its signals were chosen on changes of gin, click and tokio, which the benchmark has too."
    )


def weights_for(request: Request) -> dict[str, float]:
    task = request.query.task.name
    name = task if task in weights() else "other"
    return weights()[name] if request.history else weights().get(name + NO_HISTORY, weights()[name])


def task_like(query: Query) -> Task:
    """Returns the task whose queries have most of this one's fields."""
    current = [task for task in tasks().values() if not task.retired]
    return max(current, key=lambda task: len(query.fields.keys() & chain(*task.query_shapes)))


def contenders(request: Request) -> tuple[list[str], list[str]]:
    """The candidates of the role that the task asks for, and the rest. Given files are in neither."""
    if request.is_eligible:
        return request.candidates, []
    query = request.query
    # A comment of the published version 1 does not give its file, which can be the answer.
    is_early_comment = "path" in query.fields and "given_file" not in query.fields
    given = [] if is_early_comment else query.given_files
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
        if request.query.task.name == UNTOLD:
            request = replace(request, query=replace(request.query, task=task_like(request.query)))
        weigh = issue_signals if request.query.task == issue2code.TASK else signals
        ranked = []
        all_scores = []
        for paths in contenders(request):
            if paths:
                values = weigh(request, paths)
                weighted = [weight * values[name] for name, weight in weights_for(request).items()]
                all_scores.append(np.sum(weighted, axis=0))
                ranked += best_first(paths, all_scores[-1])
        return with_confidence(Ranking(ranked), all_scores[0]) if ranked else Ranking([])


RETRIEVERS = {"hybrid": Hybrid}
