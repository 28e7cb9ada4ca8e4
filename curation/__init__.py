"""Build, check and release retrieval benchmarks for coding agents. The API loads on first use."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curation.benchmark import Benchmark as Benchmark
    from curation.corpus.snapshot import Snapshot as Snapshot
    from curation.opening import load as load
    from curation.retrieval.protocol import Ranking as Ranking
    from curation.retrieval.protocol import Request as Request
    from curation.retrieval.protocol import Retriever as Retriever
    from curation.samples.query import Query as Query
    from curation.samples.sample import Sample as Sample
    from curation.scoring.run import Run as Run
    from curation.scoring.statistics import compare as compare

__version__ = "1.0.0"
# The module that defines each public name.
_HOMES = {
    "Benchmark": "benchmark",
    "load": "opening",
    **dict.fromkeys(["Ranking", "Request", "Retriever"], "retrieval.protocol"),
    "Query": "samples.query",
    "Sample": "samples.sample",
    "Run": "scoring.run",
    "Snapshot": "corpus.snapshot",
    "compare": "scoring.statistics",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'curation' has no attribute {name!r}")
    return getattr(importlib.import_module(f"curation.{_HOMES[name]}"), name)
