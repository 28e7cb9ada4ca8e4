"""sentence-transformers models, loaded once and only when needed."""

from functools import cache
from pathlib import Path
from typing import Any

from curation.core.errors import DataError, missing_extra
from curation.core.files import stat_signature

# What authors call their prompts: Qwen3 has `query`, jina-code-embeddings `nl2code_query`.
_PROMPT_NAMES = {True: ("query", "nl2code_query"), False: ("document", "passage", "nl2code_document")}


@cache
def load(kind: str, model: str, device: str, trust_remote_code: bool) -> Any:
    try:
        import sentence_transformers
    except ImportError as error:
        raise missing_extra("sentence-transformers", "embed") from error
    try:
        return getattr(sentence_transformers, kind)(
            model, device=device or None, trust_remote_code=trust_remote_code
        )
    except (OSError, ValueError, RuntimeError, AssertionError) as error:
        raise DataError(f"cannot load the model {model}: {str(error).strip().splitlines()[0]}") from error


def own_prompt(model: Any, *, for_queries: bool) -> str | None:
    return next(filter(None, map(model.prompts.get, _PROMPT_NAMES[for_queries])), None)


@cache
def identity(model: str) -> list[str]:
    """A folder's weights can change under the same name."""
    files = sorted(path for path in Path(model).rglob("*") if path.is_file()) if Path(model).is_dir() else []
    return [model, *map(stat_signature, files)]
