"""A strong baseline with no model: text, symbols, imports, name twins, frames and co-change, weighed together."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from curation.core.resources import resource
from curation.languages.roles import role_of
from curation.retrieval.ordering import best_first
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.signals import signals


@cache
def weights() -> dict[str, dict[str, float]]:
    """By task, as `make tune` fits them."""
    return dict(json.loads(resource("retrieval", "hybrid_weights.json").read_bytes())["weights"])


def contenders(request: Request) -> tuple[list[str], list[str]]:
    """The candidates of the role that the task asks for, and the rest. Given files are in neither."""
    roles, given = request.query.task.gold_roles, request.query.given_files
    paths = [path for path in request.candidates if path not in given]
    return [path for path in paths if role_of(path) in roles], [
        path for path in paths if role_of(path) not in roles
    ]


@dataclass(frozen=True)
class Hybrid(Retriever):
    mode = "hybrid"

    # 0 needs no repository.
    commits: int = 1_000

    @property
    def history_depth(self) -> int:
        return self.commits

    def rank(self, request: Request) -> Ranking:
        its = weights().get(request.query.task.name, weights()["other"])
        ranked = []
        for paths in filter(None, contenders(request)):
            ranked += best_first(
                paths,
                np.sum([its[name] * values for name, values in signals(request, paths).items()], axis=0),
            )
        return Ranking(ranked)


RETRIEVERS = {"hybrid": Hybrid}
