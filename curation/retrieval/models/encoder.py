"""Keeps a local model busy: texts go in batches of like length, which are tokenised and saved while it runs."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from queue import SimpleQueue
from threading import Lock
from typing import Any

import numpy as np

from curation.core.errors import DataError
from curation.core.progress import notice
from curation.retrieval.ordering import Floats

# A CPU gains little from large batches, and a GPU is fast only once it is full.
_CPU_BATCH_TOKENS = 1_024
_GPU_BATCH_TOKENS = 32_768
# How many texts are sorted by their tokens at a time.
_WINDOW = 2_048
# For a tokenizer that cannot count in bulk.
_CHARS_PER_TOKEN = 3
_QUOTED_CHARS = 80
# What torch says on a GPU, and on the CPU.
_NO_MEMORY = ("out of memory", "can't allocate memory")


class Encoder:
    """Copies of one sentence-transformers model, one on each device."""

    def __init__(self, copies: Sequence[Any], batch_tokens: int = 0):
        self.model = copies[0]
        on_cpu = self.model.device.type == "cpu"
        # Padding included. It falls for good when a batch does not fit.
        self.batch_tokens = batch_tokens or (_CPU_BATCH_TOKENS if on_cpu else _GPU_BATCH_TOKENS)
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for copy in copies:
            self._idle.put(copy)
        # One more than there are devices, so that a batch is always tokenised and waiting.
        self._threads = len(copies) + 1
        # A tokenizer serves one thread at a time, so counting has its own.
        self._tokenising = Lock()
        self._counter = _counter_for(self.model)

    def encode(
        self, texts: Sequence[str], prompt: str, *, for_queries: bool, most_texts: int = 0
    ) -> Iterator[tuple[list[str], Floats]]:
        """Yields each batch with its vectors. The next ones run while the caller saves it."""
        run = partial(self._halving, prompt=prompt, task="query" if for_queries else "document")
        running: deque[tuple[list[str], Future[Floats]]] = deque()
        pool = ThreadPoolExecutor(self._threads)
        try:
            for batch, tokens in self._batches(texts, prompt, most_texts or len(texts)):
                running.append((batch, pool.submit(run, batch, tokens)))
                if len(running) > self._threads:
                    done, vectors = running.popleft()
                    yield done, vectors.result()
            for done, vectors in running:
                yield done, vectors.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _batches(self, texts: Sequence[str], prompt: str, most_texts: int) -> Iterator[tuple[list[str], int]]:
        """Yields batches with the tokens of their longest text. Those come first, so what cannot fit fails early."""
        by_size = sorted(texts, key=len, reverse=True)
        for start in range(0, len(by_size), _WINDOW):
            window = by_size[start : start + _WINDOW]
            counts = self._token_counts([prompt + text for text in window])
            left = sorted(zip(counts, window, strict=True), reverse=True)
            while left:
                longest = left[0][0]
                size = max(1, min(most_texts, self.batch_tokens // longest))
                yield [text for _, text in left[:size]], longest
                del left[:size]

    def _token_counts(self, texts: list[str]) -> list[int]:
        if self._counter:
            counts = list(map(len, self._counter.encode_batch_fast(texts)))
        else:
            counts = [len(text) // _CHARS_PER_TOKEN for text in texts]
        return [max(1, min(count, self.model.max_seq_length or count)) for count in counts]

    def _halving(self, texts: list[str], tokens: int, *, prompt: str, task: str) -> Floats:
        """Returns the vectors of a batch, or of its halves where it does not fit."""
        try:
            return self._forward(texts, prompt, task)
        except RuntimeError as error:
            if not any(words in str(error) for words in _NO_MEMORY):
                raise
        # Out here the error no longer holds the batch's memory.
        if len(texts) == 1:
            raise DataError(
                f"there is no memory for the {tokens:,} tokens of {quoted(texts[0])}",
                fix='Set max_tokens, or dtype="bfloat16". What has been embedded is saved.',
            )
        half = len(texts) // 2
        if half * tokens < self.batch_tokens:
            self.batch_tokens = half * tokens
            notice(f"A batch did not fit into memory, so they now have {self.batch_tokens:,} tokens.")
        halves = (texts[:half], texts[half:])
        return np.concatenate([self._halving(part, tokens, prompt=prompt, task=task) for part in halves])

    def _forward(self, texts: list[str], prompt: str, task: str) -> Floats:
        import torch
        from sentence_transformers.util import batch_to_device

        with self._tokenising:
            features = self.model.preprocess(texts, prompt=prompt, task=task)
        copy = self._idle.get()
        try:
            with torch.inference_mode():
                vectors = copy(batch_to_device(features, copy.device), task=task)["sentence_embedding"]
                return np.asarray(vectors[:, : copy.truncate_dim].float().cpu())
        finally:
            self._idle.put(copy)


def quoted(text: str) -> str:
    """Names a text by its first line, which holds a chunk's path."""
    return "the text that starts with " + repr(text.partition("\n")[0][:_QUOTED_CHARS])


def _counter_for(model: Any) -> Any:
    """Returns a copy of the model's tokenizer that neither pads nor cuts, if it is of the `tokenizers` library."""
    tokenizer = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not hasattr(tokenizer, "encode_batch_fast"):
        return None
    counter = deepcopy(tokenizer)
    counter.no_padding()
    counter.no_truncation()
    return counter
