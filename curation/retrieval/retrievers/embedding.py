"""Dense retrieval. Each distinct text is embedded once, ever, for a given model and its settings."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from curation.core.api_client import Endpoint
from curation.core.cache import Cache
from curation.core.errors import ServiceError, UsageError
from curation.core.jsonl import digest
from curation.core.progress import progress
from curation.retrieval.chunk_index import DistinctChunks
from curation.retrieval.models import local, remote
from curation.retrieval.ordering import Floats, rank_by_chunks
from curation.retrieval.protocol import Ranking, Request, Retriever, Shard


def passage(path: str, kind: str, symbol: str, text: str) -> str:
    """The published spelling of a chunk. A document of a text collection stands bare."""
    return (
        "\n".join([f"path: {path}", f"kind: {kind}", *[f"symbol: {symbol}"] * bool(symbol), "content:", text])
        if kind
        else text
    )


@dataclass(frozen=True)
class Embedding(Retriever):
    mode = "embedding"

    model: str
    # Where given, a prefix takes the place of the model's own prompt.
    query_prefix: str = ""
    passage_prefix: str = ""
    normalize: bool = True
    batch_size: int = 32
    query_batch_size: int = 0
    device: str = ""
    trust_remote_code: bool = False
    cache: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.query_batch_size < 0:
            raise UsageError("embedding: a batch holds at least one text")

    @property
    def label(self) -> str:
        return self.model.rstrip("/").rpartition("/")[2]

    @property
    def portable(self) -> bool:
        # One process holds the model, and the API key.
        return False

    def describe(self) -> dict[str, object]:
        return {"mode": self.mode, "model": self.model, "model_label": self.label}

    def rank(self, request: Request) -> Ranking:
        chunks, (queries, vectors) = request.shard.index(DistinctChunks), request.shard.index(self._memory)
        rows, text = chunks.rows(request).tolist(), request.query.text
        if not rows:
            return Ranking([])
        if new := [row for row in dict.fromkeys(rows) if row not in vectors]:
            vectors.update(
                zip(
                    new,
                    self.embed([passage(*chunks.chunks[row]) for row in new], for_queries=False),
                    strict=True,
                )
            )
        if text not in queries:
            texts = list(dict.fromkeys([text, *(query.text for query in request.shard.queries)]))
            queries.update(zip(texts, self.embed(texts, for_queries=True), strict=True))
        # einsum gives equal rows equal scores, which a blocked matrix product does not.
        return rank_by_chunks(
            request, np.einsum("ij,j->i", np.array([vectors[row] for row in rows]), queries[text])
        )

    def embed(self, texts: Sequence[str], *, for_queries: bool) -> list[Floats]:
        """Each batch is saved as it ends, so that a kill loses no more than that."""
        prefix, cache = (
            self.query_prefix if for_queries else self.passage_prefix,
            Cache("embeddings", Path(self.cache) if self.cache else None),
        )
        provider = self.model.partition(":")[0]
        where = Endpoint.from_environment(provider.upper()).url if provider in remote.PROVIDERS else ""
        settings = digest([local.identity(self.model), where, prefix, for_queries])[:16]
        keys = {text: f"{settings}:{hashlib.sha256(text.encode()).hexdigest()[:32]}" for text in texts}
        found = cache.get_many(keys.values())
        # Texts of like length pad least.
        pending = sorted((text for text, key in keys.items() if key not in found), key=len)
        size = min(
            (for_queries and self.query_batch_size) or self.batch_size,
            remote.MAX_BATCH if where else len(texts) + 1,
        )
        with progress("Embedding", len(pending)) as advance:
            for batch in (pending[start : start + size] for start in range(0, len(pending), size)):
                encoded = {
                    keys[t]: v.tobytes()
                    for t, v in zip(batch, self._encode(batch, prefix, for_queries), strict=True)
                }
                cache.put_many(encoded)
                found |= encoded
                advance(len(batch))
        vectors = (np.frombuffer(found[keys[text]], np.float32) for text in texts)
        return [vector / (np.linalg.norm(vector) or 1) if self.normalize else vector for vector in vectors]

    def _encode(self, texts: list[str], prefix: str, for_queries: bool) -> Floats:
        provider, _, name = self.model.partition(":")
        if provider not in remote.PROVIDERS:
            model = local.load("SentenceTransformer", self.model, self.device, self.trust_remote_code)
            encode = model.encode_query if for_queries else model.encode_document
            prompt = prefix or local.own_prompt(model, for_queries=for_queries)
            return np.asarray(
                encode(texts, prompt=prompt, batch_size=len(texts), show_progress_bar=False), np.float32
            )
        endpoint = Endpoint.from_environment(provider.upper())
        try:
            vectors = np.array(
                remote.PROVIDERS[provider](endpoint, name, [prefix + t for t in texts], for_queries),
                np.float32,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ServiceError(f"{endpoint.url} sent no embeddings") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ServiceError(f"{endpoint.url} did not send one vector for each text")
        return vectors

    def _memory(self, shard: Shard) -> tuple[dict[str, Floats], dict[int, Floats]]:
        return {}, {}


RETRIEVERS = {"embedding": Embedding}
