"""Any retrievers together, by reciprocal rank."""

from collections import defaultdict
from dataclasses import dataclass, replace

from curation.core.errors import UsageError
from curation.core.jsonl import digest
from curation.retrieval.protocol import Ranking, Request, Retriever


@dataclass(frozen=True)
class Fusion(Retriever):
    """A file scores the sum of 1 / (k + rank) over the parts that rank it."""

    mode = "fusion"

    parts: tuple[Retriever, ...]
    k: int

    @property
    def label(self) -> str:
        return f"fusion({', '.join(part.label for part in self.parts)})"

    @property
    def history_depth(self) -> int:
        return max(part.history_depth for part in self.parts)

    @property
    def uses_task(self) -> bool:
        return any(part.uses_task for part in self.parts)

    @property
    def is_cacheable(self) -> bool:
        return all(part.is_cacheable for part in self.parts)

    @property
    def resume_key(self) -> str | None:
        keys = [repr(part) if part.is_cacheable else part.resume_key for part in self.parts]
        return digest([keys, self.k]) if all(keys) else None

    def rank(self, request: Request) -> Ranking:
        scores: defaultdict[str, float] = defaultdict(float)
        for part in self.parts:
            # A plug-in may reorder the candidates, which would spoil what the others derive from them.
            asked = request if part.is_cacheable else replace(request)
            ranking = part.rank(asked.with_history(part.history_depth)).only(request.is_eligible)
            for rank, path in enumerate(dict.fromkeys(ranking.files), 1):
                scores[path] += 1 / (self.k + rank)
        files = sorted(scores, key=lambda path: (-scores[path], path))
        return Ranking(files, confidence=max(scores.values(), default=None))


def fusion(*parts: Retriever, k: int = 60) -> Fusion:
    if len(parts) < 2 or k < 0:
        raise UsageError(
            "fusion needs two or more retrievers, and a k of 0 or more", fix="Write fusion(bm25, hybrid)."
        )
    return Fusion(parts, k)


RETRIEVERS = {"fusion": fusion}
