"""Any first stage's top files, reordered by a cross-encoder."""

from dataclasses import dataclass

import numpy as np

from curation.core.errors import UsageError
from curation.corpus.snapshot import Chunk
from curation.retrieval.models import local
from curation.retrieval.ordering import best_first, with_confidence
from curation.retrieval.protocol import Ranking, Request, Retriever
from curation.retrieval.retrievers.embedding import passage


@dataclass(frozen=True)
class Rerank(Retriever):
    """The top `depth` files of `first` in the model's order, and then the rest as they were."""

    mode = "rerank"

    first: Retriever
    model: str = "cross-encoder/ms-marco-MiniLM-L6-v2"
    depth: int = 20
    device: str = ""
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        if self.depth < 1:
            raise UsageError("rerank: depth is at least 1")

    @property
    def label(self) -> str:
        return f"{self.first.label}+{self.model.rpartition('/')[2]}"

    @property
    def history_depth(self) -> int:
        return self.first.history_depth

    @property
    def uses_task(self) -> bool:
        return self.first.uses_task

    @property
    def is_cacheable(self) -> bool:
        return False

    def rank(self, request: Request) -> Ranking:
        """Show each file to the model as the chunk that the first stage liked best."""
        first = self.first.rank(request).only(request.is_eligible)
        top = [path for path in first.files[: self.depth] if path in request.snapshot.files]
        if not top:
            return first
        best: dict[str, Chunk] = {}
        for path, chunk in first.ranked_chunks(request.snapshot):
            if path in top:
                best.setdefault(path, chunk)
            if len(best) == len(top):
                break
        shown = {path: best.get(path) or request.snapshot.files[path].head for path in top}
        passages = [passage(path, chunk.kind, chunk.symbol, chunk.text) for path, chunk in shown.items()]
        pairs = [(request.query.plain, text) for text in passages]
        named = local.LocalModel(self.model, trust_remote_code=self.trust_remote_code)
        model = local.load("CrossEncoder", named, self.device)
        scores = np.asarray(model.predict(pairs, show_progress_bar=False))
        order = best_first(top, scores)
        ranking = Ranking(
            [*order, *first.files[self.depth :]], lambda: ((path, shown[path]) for path in order)
        )
        return with_confidence(ranking, scores)


RETRIEVERS = {"rerank": Rerank}
