from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.samples import read_rows


@pytest.fixture
def reproduce(arb):
    """Mine acme/shop's shortlist and prove it."""

    def call(*flags):
        arb("mine", "acme/shop", "--task", "trace2code", "--out", "candidates.jsonl", "--jobs", 1)
        arb("reproduce", "candidates.jsonl", "--out", "proven.jsonl", "--jobs", 1, "--repeats", 2, *flags)
        dropped = read_rows(Path("proven.dropped.jsonl"))
        return SimpleNamespace(
            kept=read_rows(Path("proven.jsonl")), dropped=dropped, reasons=[r["reason"] for r in dropped]
        )

    return call
