"""Embedding APIs, named as `openai:MODEL` and `gemini:MODEL`."""

from collections.abc import Callable, Sequence

from curation.core.api_client import Endpoint

Vectors = list[list[float]]

# Both refuse or cut texts past a few thousand tokens; a chunk is at most 8,000 characters.
_MAX_CHARS = 16_000
MAX_BATCH = 100


def _openai(endpoint: Endpoint, model: str, texts: Sequence[str], for_queries: bool) -> Vectors:
    answer = endpoint.post(
        "embeddings", {"model": model, "input": [text[:_MAX_CHARS] or " " for text in texts]}
    )
    return [item["embedding"] for item in sorted(answer["data"], key=lambda item: item["index"])]


def _gemini(endpoint: Endpoint, model: str, texts: Sequence[str], for_queries: bool) -> Vectors:
    about = {
        "model": f"models/{model}",
        "taskType": "CODE_RETRIEVAL_QUERY" if for_queries else "RETRIEVAL_DOCUMENT",
    }
    requests = [about | {"content": {"parts": [{"text": text[:_MAX_CHARS] or " "}]}} for text in texts]
    return [
        item["values"]
        for item in endpoint.post(f"models/{model}:batchEmbedContents", {"requests": requests})["embeddings"]
    ]


PROVIDERS: dict[str, Callable[[Endpoint, str, Sequence[str], bool], Vectors]] = {
    "openai": _openai,
    "gemini": _gemini,
}
