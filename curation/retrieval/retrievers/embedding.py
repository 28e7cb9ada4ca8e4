"""Dense retrieval. Each distinct text is embedded once, for as long as the model and its settings stay the same."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from curation.core.api_client import Endpoint
from curation.core.cache import Cache
from curation.core.errors import ServiceError, UsageError
from curation.core.jsonl import digest
from curation.core.progress import notice, progress
from curation.retrieval.chunk_index import DistinctChunks
from curation.retrieval.models import local, remote
from curation.retrieval.ordering import Floats, rank_by_chunks
from curation.retrieval.protocol import Description, Ranking, Request, Retriever, Shard

# Every run embeds this text anew, to see whether the model behind a name is still the one whose vectors are saved.
PROBE = "def shipping_cost(parcel): raise ValueError('A parcel of 31 kg is too heavy to send abroad.')"
# One model's vectors vary a little with the hardware and the batch.
_SAME_MODEL_DISTANCE = 0.05


def passage(path: str, kind: str, symbol: str, text: str) -> str:
    """The text that the published baseline embeds for a chunk. A document of a text collection gets no header."""
    if not kind:
        return text
    header = [f"path: {path}", f"kind: {kind}"]
    if symbol:
        header.append(f"symbol: {symbol}")
    return "\n".join([*header, "content:", text])


@dataclass(frozen=True)
class _Vectors:
    """What one retriever has embedded for one shard so far."""

    by_query: dict[str, Floats] = field(default_factory=dict)
    # By row among the shard's distinct chunks.
    by_row: dict[int, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Embedding(Retriever):
    """Chunks by the dot product of their vector with the query's."""

    mode = "embedding"

    # A name or folder for sentence-transformers, `openai:MODEL` or `gemini:MODEL`.
    model: str
    # Where given, a prefix takes the place of the model's own prompt.
    query_prefix: str = ""
    passage_prefix: str = ""
    normalize: bool = True
    batch_size: int = 32
    # 0 means `batch_size`.
    query_batch_size: int = 0
    device: str = ""
    trust_remote_code: bool = False
    # A folder for the vectors, in the place of the user's cache.
    cache: str = field(default="", repr=False)
    # Whether the prompts that the model's authors recommend are used, where no prefix is given.
    own_prompts: bool = True

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.query_batch_size < 0:
            raise UsageError("embedding: a batch holds at least one text")

    @property
    def label(self) -> str:
        return self.model.rstrip("/").rpartition("/")[2]

    @property
    def is_cacheable(self) -> bool:
        # One process holds the model, and the API key.
        return False

    def describe(self) -> Description:
        prompts = {"query": self._prompt(for_queries=True), "passage": self._prompt(for_queries=False)}
        return {"mode": self.mode, "model": self.model, "model_label": self.label, "prompts": prompts}

    def rank(self, request: Request) -> Ranking:
        distinct = request.shard.derived(DistinctChunks)
        rows = distinct.rows(request).tolist()
        if not rows:
            return Ranking([])
        vectors = request.shard.derived(self._no_vectors_yet)
        new_rows = [row for row in dict.fromkeys(rows) if row not in vectors.by_row]
        if new_rows:
            passages = [passage(*distinct.chunks[row]) for row in new_rows]
            vectors.by_row.update(zip(new_rows, self.embed(passages, for_queries=False), strict=True))
        text = request.query.text
        if text not in vectors.by_query:
            texts = list(dict.fromkeys([text, *(query.text for query in request.shard.queries)]))
            vectors.by_query.update(zip(texts, self.embed(texts, for_queries=True), strict=True))
        matrix = np.array([vectors.by_row[row] for row in rows])
        # einsum gives equal rows equal scores, which a blocked matrix product does not.
        return rank_by_chunks(request, np.einsum("ij,j->i", matrix, vectors.by_query[text]))

    def embed(self, texts: Sequence[str], *, for_queries: bool) -> list[Floats]:
        """A vector for each text. Each batch is saved as it ends, so that a kill loses no more than that."""
        prefix = self._prompt(for_queries=for_queries)
        cache = self._cache
        settings = digest([*self._name, prefix, for_queries])[:16] + self._edition
        keys = {text: f"{settings}:{hashlib.sha256(text.encode()).hexdigest()[:32]}" for text in texts}
        found = cache.get_many(keys.values())
        # Texts of like length pad least.
        pending = sorted((text for text, key in keys.items() if key not in found), key=len)
        size = self._texts_per_batch(for_queries)
        with progress("Embedding", len(pending)) as advance:
            for start in range(0, len(pending), size):
                batch = pending[start : start + size]
                encoded = zip(batch, self._encode(batch, prefix, for_queries), strict=True)
                entries = {keys[text]: vector.tobytes() for text, vector in encoded}
                cache.put_many(entries)
                found |= entries
                advance(len(batch))
        vectors = (np.frombuffer(found[keys[text]], np.float32) for text in texts)
        if self.normalize:
            return [vector / (np.linalg.norm(vector) or 1) for vector in vectors]
        return list(vectors)

    @property
    def _cache(self) -> Cache:
        return Cache("embeddings", Path(self.cache) if self.cache else None)

    @property
    def _name(self) -> list[object]:
        return [local.identity(self.model), self._endpoint().url if self._is_remote else ""]

    @cached_property
    def _edition(self) -> str:
        """Tells apart the models that have had this name. It is empty for the first."""
        key = digest(["probe", *self._name])
        [vector] = self._encode([PROBE], "", for_queries=False)
        saved = self._cache.get(key)
        if saved is None:
            self._cache.put(key, vector.tobytes())
        elif not _is_near(np.frombuffer(saved, np.float32), vector):
            notice(f"{self.model} is no longer the model whose vectors were saved, so all are made anew.")
            self._cache.put_many(
                {key: vector.tobytes(), f"{key}:edition": digest(vector.tolist())[:16].encode()}
            )
        return (self._cache.get(f"{key}:edition") or b"").decode()

    def _prompt(self, *, for_queries: bool) -> str:
        """Returns what is put before each text."""
        prefix = self.query_prefix if for_queries else self.passage_prefix
        if prefix or not self.own_prompts:
            return prefix
        if self._is_remote:
            return remote.own_prompt(self.model, for_queries=for_queries)
        model = local.load("SentenceTransformer", self.model, self.device, self.trust_remote_code)
        return local.own_prompt(model, for_queries=for_queries) or ""

    @property
    def _provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def _is_remote(self) -> bool:
        return self._provider in remote.PROVIDERS

    def _endpoint(self) -> Endpoint:
        return Endpoint.from_environment(self._provider.upper())

    def _texts_per_batch(self, for_queries: bool) -> int:
        size = self.query_batch_size if for_queries and self.query_batch_size else self.batch_size
        return min(size, remote.MAX_BATCH) if self._is_remote else size

    def _encode(self, texts: list[str], prefix: str, for_queries: bool) -> Floats:
        encode = self._encode_remotely if self._is_remote else self._encode_locally
        return encode(texts, prefix, for_queries)

    def _encode_locally(self, texts: list[str], prefix: str, for_queries: bool) -> Floats:
        model = local.load("SentenceTransformer", self.model, self.device, self.trust_remote_code)
        encode = model.encode_query if for_queries else model.encode_document
        vectors = encode(texts, prompt=prefix, batch_size=len(texts), show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def _encode_remotely(self, texts: list[str], prefix: str, for_queries: bool) -> Floats:
        provider, _, name = self.model.partition(":")
        endpoint = self._endpoint()
        try:
            answer = remote.PROVIDERS[provider](
                endpoint, name, [prefix + text for text in texts], for_queries
            )
            vectors = np.array(answer, np.float32)
        except (KeyError, TypeError, ValueError) as error:
            raise ServiceError(f"{endpoint.url} sent no embeddings") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ServiceError(f"{endpoint.url} did not send one vector for each text")
        return vectors

    def _no_vectors_yet(self, shard: Shard) -> _Vectors:
        """Make an empty store. It is a method, so that the shard keeps one for each retriever."""
        return _Vectors()


def _is_near(saved: Floats, vector: Floats) -> bool:
    if saved.shape != vector.shape:
        return False
    return bool(np.linalg.norm(saved - vector) <= _SAME_MODEL_DISTANCE * np.linalg.norm(saved))


RETRIEVERS = {"embedding": Embedding}
