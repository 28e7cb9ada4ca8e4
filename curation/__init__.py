"""Build, check and release retrieval benchmarks for coding agents. The API loads on first use."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curation.api import (
        Benchmark,
        Query,
        Ranking,
        Request,
        Retriever,
        Run,
        Sample,
        Snapshot,
        compare,
        load,
    )

__version__ = "1.0.0"
__all__ = [
    "Benchmark",
    "Query",
    "Ranking",
    "Request",
    "Retriever",
    "Run",
    "Sample",
    "Snapshot",
    "compare",
    "load",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'curation' has no attribute {name!r}")
    return getattr(importlib.import_module("curation.api"), name)
