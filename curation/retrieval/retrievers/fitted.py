"""The strongest ranker that never reads the query. No tag and no selection uses it, so it can check them."""

import json
import math
import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from curation.core.errors import UsageError
from curation.core.resources import resource
from curation.languages.file_kinds import Role
from curation.retrieval.mentions import module_path
from curation.retrieval.ordering import Floats, best_first, each_scaled
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.retrievers.controls import Churn, Size, in_role

_RECENT_CHANGES = 30
# In changes.
_HALF_LIFE = 100
# A change of more files says little about each.
_MAX_FILES_CHANGED = 15
_TOP = 5


@cache
def weights() -> dict[str, dict[str, float]]:
    """The features' weights, by the slice that `make tune` fitted them on."""
    return dict(json.loads(resource("retrieval", "fitted_weights.json").read_bytes())["weights"])


@dataclass(frozen=True)
class Fitted(Retriever):
    """Files by a weighted sum of `blind_features`."""

    mode = "control"

    # `hard` takes the weights that were fitted on hard samples alone, and so have learnt how those are chosen.
    on: str = "all"

    def __post_init__(self) -> None:
        if self.on not in ("all", "hard"):
            raise UsageError(f"fitted: on is all or hard, not {self.on!r}")

    @property
    def label(self) -> str:
        return "fitted" if self.on == "all" else f"fitted-on-{self.on}"

    @property
    def history_depth(self) -> int:
        return 1_000

    def rank(self, request: Request) -> Ranking:
        paths = in_role(request)
        if not paths:
            return Ranking([])
        weighted = [
            weights()[self.on][name] * values for name, values in blind_features(request, paths).items()
        ]
        return Ranking(best_first(paths, np.sum(weighted, axis=0)))


def blind_features(request: Request, paths: Sequence[str]) -> dict[str, Floats]:
    """For each feature, one value from 0 to 1 per file, from the snapshot and its history alone."""
    changes: Counter[str] = Counter()
    recent: Counter[str] = Counter()
    focused: defaultdict[str, float] = defaultdict(float)
    last_changed: dict[str, int] = {}
    for age, changed in enumerate(request.history):
        changes.update(changed)
        if age < _RECENT_CHANGES:
            recent.update(changed)
        if len(changed) <= _MAX_FILES_CHANGED:
            for path in changed:
                focused[path] += 0.5 ** (age / _HALF_LIFE) / len(changed)
                last_changed.setdefault(path, age)
    in_folder: defaultdict[str, float] = defaultdict(float)
    for path, weight in focused.items():
        in_folder[posixpath.dirname(path)] += weight
    hottest = Churn().rank(request.with_history(Churn().commits)).files[:_TOP]
    biggest = Size().rank(request).files[:_TOP]
    files = request.snapshot.files
    values: dict[str, Sequence[float]] = {
        "size": [math.log(1 + files[path].chunks[-1].end_line) for path in paths],
        "churn": [math.log(1 + changes[path]) for path in paths],
        "recent_churn": [math.log(1 + recent[path]) for path in paths],
        "focused_churn": [math.log(1 + 4 * focused.get(path, 0)) for path in paths],
        "folder_churn": [math.log(1 + in_folder.get(posixpath.dirname(path), 0)) for path in paths],
        "recency": [1 / math.sqrt(1 + last_changed.get(path, math.inf)) for path in paths],
        "depth": [path.count("/") for path in paths],
        "index_file": [module_path(path) == posixpath.dirname(path) for path in paths],
        "test": [request.roles(path) is Role.TEST for path in paths],
        "among_hottest": [path in hottest for path in paths],
        "among_biggest": [path in biggest for path in paths],
    }
    return each_scaled(values)


RETRIEVERS = {"fitted": Fitted}
