"""sentence-transformers models, loaded once and only when needed."""

from functools import cache
from pathlib import Path
from typing import Any

from curation.core.errors import DataError, missing_extra
from curation.core.files import stat_signature

# What authors call their prompts: Qwen3 has `query`, jina-code-embeddings `nl2code_query`.
_QUERY_PROMPTS = ("query", "nl2code_query")
_DOCUMENT_PROMPTS = ("document", "passage", "nl2code_document")


@cache
def load(kind: str, model: str, device: str, trust_remote_code: bool) -> Any:
    """Load a model. `kind` is the library's class: `SentenceTransformer` or `CrossEncoder`."""
    try:
        import sentence_transformers
    except ImportError as error:
        raise missing_extra("sentence-transformers", "embed") from error
    model_class = getattr(sentence_transformers, kind)
    try:
        return model_class(model, device=device or None, trust_remote_code=trust_remote_code)
    except (OSError, ValueError, RuntimeError, AssertionError) as error:
        raise DataError(f"cannot load the model {model}: {str(error).strip().splitlines()[0]}") from error


def own_prompt(model: Any, *, for_queries: bool) -> str | None:
    """The prompt that the model's authors put before such texts, if any."""
    for name in _QUERY_PROMPTS if for_queries else _DOCUMENT_PROMPTS:
        if prompt := model.prompts.get(name):
            return str(prompt)
    return None


@cache
def identity(model: str) -> list[str]:
    """What stands for the model in a cache key. A folder's weights can change under the same name."""
    if not Path(model).is_dir():
        return [model]
    files = sorted(path for path in Path(model).rglob("*") if path.is_file())
    return [model, *map(stat_signature, files)]
