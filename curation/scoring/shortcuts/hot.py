"""Open the files that change most often."""

from curation.retrieval.protocol import Request
from curation.retrieval.retrievers.controls import Churn
from curation.scoring.shortcut import TOP, Shortcut

_CHURN = Churn()


def _files(request: Request) -> list[str]:
    changed = set().union(*request.history)
    return [path for path in _CHURN.rank(request).files[:TOP] if path in changed]


SHORTCUT = Shortcut(
    name="hot",
    meaning=f"one of the {TOP} that changed most often in the last {_CHURN.commits} changes",
    files=_files,
    history_depth=_CHURN.commits,
)
