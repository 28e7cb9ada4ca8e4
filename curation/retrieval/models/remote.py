"""Embedding APIs, named as `openai:MODEL` and `gemini:MODEL`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from curation.core.api_client import BadRequestError, Endpoint
from curation.core.errors import ServiceError
from curation.core.progress import notice
from curation.retrieval.models.encoder import quoted
from curation.retrieval.ordering import Floats

Vectors = list[list[float]]

# Both refuse or cut texts past a few thousand tokens; a chunk is at most 8,000 characters.
_MAX_CHARS = 16_000
_USUAL_BATCH = 32
_MAX_BATCH = 100
# OpenAI's limit is 8,192 tokens, and no token is shorter than a byte.
_BYTES_THAT_ALWAYS_FIT = 8_191
# These ignore `taskType`, and are told the task in the text.
_PROMPTED_GEMINI = "gemini-embedding-2"


def own_prompt(model: str, *, for_queries: bool) -> str:
    if not model.startswith(f"gemini:{_PROMPTED_GEMINI}"):
        return ""
    return "task: code retrieval | query: " if for_queries else "title: none | text: "


def encode(
    endpoint: Endpoint, model: str, texts: Sequence[str], prefix: str, for_queries: bool, most_texts: int
) -> Iterator[tuple[list[str], Floats]]:
    """Yields each batch with its vectors."""
    provider, _, name = model.partition(":")
    size = min(most_texts or _USUAL_BATCH, _MAX_BATCH)
    for start in range(0, len(texts), size):
        batch = list(texts[start : start + size])
        try:
            answer = PROVIDERS[provider](endpoint, name, [prefix + text for text in batch], for_queries)
            vectors = np.array(answer, np.float32)
        except (KeyError, TypeError, ValueError) as error:
            raise ServiceError(f"{endpoint.url} sent no embeddings") from error
        if vectors.ndim != 2 or len(vectors) != len(batch) or not np.isfinite(vectors).all():
            raise ServiceError(f"{endpoint.url} did not send one vector for each text")
        yield batch, vectors


def _acceptable(text: str) -> str:
    """The text, made neither too long nor empty."""
    return text[:_MAX_CHARS] or " "


def _openai(endpoint: Endpoint, model: str, texts: Sequence[str], for_queries: bool) -> Vectors:
    """Embed a batch. Only the server can count tokens, so one that is too long is halved until the text is found."""
    try:
        answer = endpoint.post("embeddings", {"model": model, "input": [_acceptable(text) for text in texts]})
    except BadRequestError as error:
        if "token" not in error.cause.lower():
            raise
        half = len(texts) // 2
        smaller = [texts[:half], texts[half:]] if half else [[_cut_to_fit(texts[0], error)]]
        return [vector for batch in smaller for vector in _openai(endpoint, model, batch, for_queries)]
    return [item["embedding"] for item in sorted(answer["data"], key=lambda item: item["index"])]


def _cut_to_fit(text: str, error: BadRequestError) -> str:
    cut = text.encode()[:_BYTES_THAT_ALWAYS_FIT].decode(errors="ignore")
    if cut == text:
        raise ServiceError(f"{quoted(text)} cannot be embedded: {error.cause}")
    notice(f"Since {quoted(text)} has too many tokens, only its start is embedded.")
    return cut


def _gemini(endpoint: Endpoint, model: str, texts: Sequence[str], for_queries: bool) -> Vectors:
    about: dict[str, object] = {"model": f"models/{model}"}
    if not model.startswith(_PROMPTED_GEMINI):
        about["taskType"] = "CODE_RETRIEVAL_QUERY" if for_queries else "RETRIEVAL_DOCUMENT"
    requests = [about | {"content": {"parts": [{"text": _acceptable(text)}]}} for text in texts]
    answer = endpoint.post(f"models/{model}:batchEmbedContents", {"requests": requests})
    return [item["values"] for item in answer["embeddings"]]


PROVIDERS: dict[str, Callable[[Endpoint, str, Sequence[str], bool], Vectors]] = {
    "openai": _openai,
    "gemini": _gemini,
}
