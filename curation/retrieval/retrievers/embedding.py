"""Dense retrieval. Each distinct text is embedded once, for as long as the model and its settings stay the same."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from curation.core.api_client import Endpoint
from curation.core.cache import Cache
from curation.core.errors import DataError, UsageError
from curation.core.jsonl import digest
from curation.core.progress import notice, progress
from curation.retrieval.chunk_index import DistinctChunks
from curation.retrieval.models import local, remote
from curation.retrieval.models.encoder import Encoder, quoted
from curation.retrieval.ordering import Floats, Ints, rank_by_chunks
from curation.retrieval.protocol import Description, Ranking, Request, Retriever, Shard

# Every run embeds this text anew, to see whether the model behind a name is still the one whose vectors are saved.
PROBE = "def shipping_cost(parcel): raise ValueError('A parcel of 31 kg is too heavy to send abroad.')"
# One model's vectors vary a little with the hardware and the batch.
_SAME_MODEL_DISTANCE = 0.05
_DTYPES = ("float32", "float16", "bfloat16")
# How many saved vectors are held twice on their way into a matrix.
_READ_TOGETHER = 512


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

    # A row for each of the shard's distinct chunks. One that no question needs is never made.
    chunks: Floats
    is_made: NDArray[np.bool_]
    by_query: dict[str, Floats] = field(default_factory=dict)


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
    # The most texts in a batch. With 0 a local model has only `batch_tokens` for a limit.
    batch_size: int = 0
    # 0 means `batch_size`.
    query_batch_size: int = 0
    # Such as `cpu` or `cuda:0,cuda:1`. By default it is every GPU.
    device: str = ""
    trust_remote_code: bool = False
    # A folder for the vectors, in the place of the user's cache.
    cache: str = field(default="", repr=False)
    # Whether the prompts that the model's authors recommend are used, where no prefix is given.
    own_prompts: bool = True
    # Where one of these three is left empty, it is as the model's authors have it.
    revision: str = ""
    dtype: str = ""
    max_tokens: int = 0
    # The most tokens in a batch, padding included. With 0 it suits the device.
    batch_tokens: int = 0

    def __post_init__(self) -> None:
        if min(self.batch_size, self.query_batch_size, self.max_tokens, self.batch_tokens) < 0:
            raise UsageError("embedding: a number of texts or of tokens cannot be negative")
        if self.dtype not in ("", *_DTYPES):
            raise UsageError(f"embedding: dtype is one of {', '.join(_DTYPES)}, not {self.dtype!r}")
        if self._is_remote and (self.revision or self.dtype or self.max_tokens or self.batch_tokens):
            raise UsageError("embedding: revision, dtype, max_tokens and batch_tokens are for local models")

    @property
    def label(self) -> str:
        return self.model.rstrip("/").rpartition("/")[2]

    @property
    def is_cacheable(self) -> bool:
        # One process holds the model, and the API key.
        return False

    def describe(self) -> Description:
        prompts = {"query": self._prompt(for_queries=True), "passage": self._prompt(for_queries=False)}
        about = {"mode": self.mode, "model": self.model, "model_label": self.label, "prompts": prompts}
        return {**about, **self._as_loaded}

    def rank(self, request: Request) -> Ranking:
        distinct = request.shard.derived(DistinctChunks)
        rows = distinct.rows(request)
        if not len(rows):
            return Ranking([])
        vectors = request.shard.derived(self._no_vectors_yet)
        if len(new := np.unique(rows[~vectors.is_made[rows]])):
            passages = [passage(*distinct.chunks[row]) for row in new.tolist()]
            self._fill(vectors.chunks, new, passages, for_queries=False)
            vectors.is_made[new] = True
        text = request.query.text
        if text not in vectors.by_query:
            texts = list(dict.fromkeys([text, *(query.text for query in request.shard.queries)]))
            vectors.by_query.update(zip(texts, self.embed(texts, for_queries=True), strict=True))
        # einsum gives equal rows equal scores, which a blocked matrix product does not.
        return rank_by_chunks(request, np.einsum("ij,j->i", vectors.chunks, vectors.by_query[text])[rows])

    def embed(self, texts: Sequence[str], *, for_queries: bool) -> Floats:
        """Returns a row for each text."""
        matrix = np.zeros((len(texts), len(self._probe)), np.float32)
        self._fill(matrix, np.arange(len(texts)), texts, for_queries=for_queries)
        return matrix

    def _fill(self, matrix: Floats, rows: Ints, texts: Sequence[str], *, for_queries: bool) -> None:
        """Puts each text's vector into its row. Each batch is saved as it ends, so a kill loses no more."""
        prefix = self._prompt(for_queries=for_queries)
        settings = digest([*self._name, prefix, for_queries])[:16] + self._edition
        rows_of: dict[str, list[int]] = {}
        for row, text in zip(rows.tolist(), texts, strict=True):
            rows_of.setdefault(text, []).append(row)

        def key(text: str) -> str:
            return f"{settings}:{hashlib.sha256(text.encode()).hexdigest()[:32]}"

        def place(text: str, vector: Floats) -> None:
            matrix[rows_of.pop(text)] = vector / (np.linalg.norm(vector) or 1) if self.normalize else vector

        wanted = list(rows_of)
        for start in range(0, len(wanted), _READ_TOGETHER):
            text_of = {key(text): text for text in wanted[start : start + _READ_TOGETHER]}
            for found, saved in self._cache.get_many(text_of).items():
                place(text_of[found], np.frombuffer(saved, np.float32))
        with progress("Embedding", len(rows_of)) as advance:
            for batch in self._encode(list(rows_of), prefix, for_queries):
                self._cache.put_many({key(text): vector.tobytes() for text, vector in batch.items()})
                for text, vector in batch.items():
                    place(text, vector)
                advance(len(batch))

    @property
    def _cache(self) -> Cache:
        return Cache("embeddings", Path(self.cache) if self.cache else None)

    @cached_property
    def _encoder(self) -> Encoder:
        copies = [local.load("SentenceTransformer", self._local, each) for each in local.devices(self.device)]
        return Encoder(copies, self.batch_tokens)

    @property
    def _local(self) -> local.LocalModel:
        return local.LocalModel(
            self.model, self.revision, self.dtype, self.max_tokens, self.trust_remote_code
        )

    @cached_property
    def _as_loaded(self) -> Description:
        """What decides a local model's vectors, besides its name and the prompts."""
        if self._is_remote:
            return {}
        loaded = self._encoder.model
        weights = local.weights_of(self._local)
        return {
            "revision": weights[0] if len(weights) == 1 else digest(weights)[:16],
            "dtype": str(loaded.dtype).removeprefix("torch."),
            "max_tokens": loaded.max_seq_length,
        }

    @property
    def _name(self) -> list[object]:
        return [[self.model], self._endpoint().url if self._is_remote else self._as_loaded]

    @cached_property
    def _probe(self) -> Floats:
        [batch] = self._encode([PROBE], "", for_queries=False)
        return batch[PROBE]

    @cached_property
    def _edition(self) -> str:
        """Tells apart the models that have had this name. It is empty for the first."""
        key = digest(["probe", *self._name])
        vector = self._probe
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
        return local.own_prompt(self._encoder.model, for_queries=for_queries)

    @property
    def _provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def _is_remote(self) -> bool:
        return self._provider in remote.PROVIDERS

    def _endpoint(self) -> Endpoint:
        return Endpoint.from_environment(self._provider.upper())

    def _encode(self, texts: list[str], prefix: str, for_queries: bool) -> Iterator[dict[str, Floats]]:
        """Yields the vectors of each batch, by text."""
        size = self.query_batch_size if for_queries and self.query_batch_size else self.batch_size
        if self._is_remote:
            batches = remote.encode(self._endpoint(), self.model, texts, prefix, for_queries, size)
        else:
            batches = self._encoder.encode(texts, prefix, for_queries=for_queries, most_texts=size)
        for batch, vectors in batches:
            if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
                cause = f"{self.model} gave NaN or infinity for {quoted(batch[is_finite.argmin()])}"
                raise DataError(cause, fix='It was not saved. float16 can overflow: try dtype="float32".')
            yield dict(zip(batch, vectors, strict=True))

    def _no_vectors_yet(self, shard: Shard) -> _Vectors:
        """Makes an empty store. It is a method, so that the shard keeps one for each retriever."""
        count = len(shard.derived(DistinctChunks).chunks)
        return _Vectors(np.zeros((count, len(self._probe)), np.float32), np.zeros(count, bool))


def _is_near(saved: Floats, vector: Floats) -> bool:
    if saved.shape != vector.shape:
        return False
    return bool(np.linalg.norm(saved - vector) <= _SAME_MODEL_DISTANCE * np.linalg.norm(saved))


RETRIEVERS = {"embedding": Embedding}
