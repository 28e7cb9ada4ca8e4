"""Embedding APIs, named as `openai:MODEL` and `gemini:MODEL`."""

from collections.abc import Callable, Sequence

from curation.core.api_client import Endpoint

Vectors = list[list[float]]

# Both refuse or cut texts past a few thousand tokens; a chunk is at most 8,000 characters.
_MAX_CHARS = 16_000
MAX_BATCH = 100


def _acceptable(text: str) -> str:
    """Neither too long nor empty."""
    return text[:_MAX_CHARS] or " "


def _openai(endpoint: Endpoint, model: str, texts: Sequence[str], for_queries: bool) -> Vectors:
    answer = endpoint.post("embeddings", {"model": model, "input": [_acceptable(text) for text in texts]})
    return [item["embedding"] for item in sorted(answer["data"], key=lambda item: item["index"])]


def _gemini(endpoint: Endpoint, model: str, texts: Sequence[str], for_queries: bool) -> Vectors:
    about = {
        "model": f"models/{model}",
        "taskType": "CODE_RETRIEVAL_QUERY" if for_queries else "RETRIEVAL_DOCUMENT",
    }
    requests = [about | {"content": {"parts": [{"text": _acceptable(text)}]}} for text in texts]
    answer = endpoint.post(f"models/{model}:batchEmbedContents", {"requests": requests})
    return [item["values"] for item in answer["embeddings"]]


PROVIDERS: dict[str, Callable[[Endpoint, str, Sequence[str], bool], Vectors]] = {
    "openai": _openai,
    "gemini": _gemini,
}
