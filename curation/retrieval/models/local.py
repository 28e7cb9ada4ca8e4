"""sentence-transformers models, loaded once and only when needed."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from curation.core.errors import DataError, missing_extra
from curation.core.files import stat_signature

# What authors call their prompts: Qwen3 has `query`, jina-code-embeddings `nl2code_query`.
_QUERY_PROMPTS = ("query", "nl2code_query")
_DOCUMENT_PROMPTS = ("document", "passage", "nl2code_document")


@dataclass(frozen=True)
class LocalModel:
    """A model on the Hub or in a folder. What is left empty is as its authors have it."""

    name: str
    revision: str = ""
    dtype: str = ""
    max_tokens: int = 0
    trust_remote_code: bool = False


def _library() -> ModuleType:
    try:
        import sentence_transformers
    except ImportError as error:
        raise missing_extra("sentence-transformers", "embed") from error
    module: ModuleType = sentence_transformers
    return module


@cache
def load(kind: str, model: LocalModel, device: str) -> Any:
    """Loads a model. `kind` is the library's class: `SentenceTransformer` or `CrossEncoder`."""
    try:
        loaded = getattr(_library(), kind)(
            model.name,
            device=device or None,
            revision=model.revision or None,
            model_kwargs={"dtype": model.dtype} if model.dtype else None,
            trust_remote_code=model.trust_remote_code,
        )
    except (OSError, ValueError, RuntimeError, AssertionError) as error:
        cause = str(error).strip().splitlines()[0]
        raise DataError(f"cannot load the model {model.name}: {cause}") from error
    if model.max_tokens:
        # Past its own limit a model has no positions.
        loaded.max_seq_length = min(model.max_tokens, loaded.max_seq_length or model.max_tokens)
    return loaded.eval()


def devices(typed: str) -> list[str]:
    """Returns those of a list such as `cuda:0,cuda:1`. With none it is every GPU, or else the library's choice."""
    if typed:
        return [device.strip() for device in typed.split(",")]
    _library()
    import torch

    return [f"cuda:{number}" for number in range(torch.cuda.device_count())] or [""]


def own_prompt(loaded: Any, *, for_queries: bool) -> str:
    """Returns what the model's authors put before such texts."""
    names = _QUERY_PROMPTS if for_queries else _DOCUMENT_PROMPTS
    return next(filter(None, map(loaded.prompts.get, names)), "")


def weights_of(model: LocalModel) -> list[str]:
    """Names the weights of a model that has been loaded: a folder's files, or the commit on the Hub."""
    from huggingface_hub import try_to_load_from_cache

    if Path(model.name).is_dir():
        return [stat_signature(path) for path in sorted(Path(model.name).rglob("*")) if path.is_file()]
    # The library looks for a bare name among its own models too.
    repos = [model.name] if "/" in model.name else [model.name, f"sentence-transformers/{model.name}"]
    found = (
        try_to_load_from_cache(repo, name, revision=model.revision or None)
        for repo in repos
        for name in ("modules.json", "config.json")
    )
    # The client keeps each commit's files in a folder of its name.
    return sorted({Path(path).parent.name for path in found if isinstance(path, str)})
