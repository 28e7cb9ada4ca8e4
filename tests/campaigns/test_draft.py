"""A draft's samples come from its whole period and its whole tree, and most are hard."""

import json
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.samples import read_rows

WORDS = [
    a + b for a in ("ama", "bel", "cor", "dun", "eri") for b in ("fix", "gor", "hul", "ist", "jam", "kov")
]


@pytest.fixture
def drafted(arb, repo):
    """A change a month to a different module, and then a burst of changes to one, whose name they all spell."""
    files = {f"shop/m{n}.py": "X = 1\n" for n in range(30)} | {
        f"tests/test_t{n}.py": "X = 1\n" for n in range(30)
    }
    repo.commit("Start", files | {"tests/test_resolver.py": "X = 1\n"})
    for number, word in enumerate(WORDS):
        is_burst = number >= 18
        day = f"2025-07-{number - 17:02}" if is_burst else f"{2024 + number // 12}-{number % 12 + 1:02}-01"
        repo.now = datetime.fromisoformat(f"{day}T12:00:00+00:00")
        test = "resolver" if is_burst else f"t{number}"
        repo.append(
            f"Compute {word} {word[::-1]} {word[1:]}ing" + " in the resolver" * is_burst,
            {
                f"shop/m{number}.py": f"\n\ndef {word}_total():\n    return {number}\n",
                f"tests/test_{test}.py": f"\n\ndef test_{word}():\n    assert {word}_total() == {number}\n",
            },
        )
    printed = arb("draft", "acme/shop", "--task", "code2test", "--limit", 9, "-j", 1).out
    return read_rows(Path("benchmark/draft/samples.jsonl")), printed


def test_a_burst_of_changes_to_one_file_does_not_fill_it(drafted):
    samples, printed = drafted
    months = Counter(each["metadata"]["merged_at"][:7] for each in samples)
    gold = Counter(each["gold"]["related_tests"][0] for each in samples)
    assert (len(samples), max(months.values()), max(gold.values())) == (9, 1, 1)
    assert all(each["gold"]["gold_spans"] for each in samples)
    tags = json.loads(Path("benchmark/draft/manifest.json").read_text())["shortcuts"]
    assert sum(not names for names in tags.values()) == 6
    assert "These 9 samples can show a difference in MRR of" in printed
