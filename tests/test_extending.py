"""The manual's new language and runner work as they are written."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import PROJECT, blocks
from tests.support.samples import read_rows

WITH_MODULES = """
import sys
import curation.languages, curation.proving.runners
curation.languages.__path__.append("language")
curation.proving.runners.__path__.append("runner")
from curation.cli.app import run
sys.exit(run(sys.argv[1:]))
"""
MODULE = "package {};\nsub {} {{\n    return {};\n}}\n1;\n"
TEST = "use Test::More;\nuse Fees;\nis(Fees::postage(), {}, 'postage');\ndone_testing;\n"


@pytest.mark.full
def test_perl_is_mined_and_proven(repo):
    for folder, code in zip(
        ("language", "runner"), blocks(PROJECT / "docs/extending.md", "python"), strict=True
    ):
        Path(folder).mkdir()
        Path(folder, "perl.py").write_text(code)

    def files(number):
        return {
            "lib/Fees.pm": MODULE.format("Fees", "postage", number),
            "lib/Tax.pm": MODULE.format("Tax", "rate", number),
            "t/basket.t": TEST.format(number),
        }

    repo.commit("Open the shop", files(1))
    repo.commit("Fix the postage of heavy parcels", files(2))
    for line in ("mine acme/shop --task trace2code --out c.jsonl -j1", "reproduce c.jsonl --out p.jsonl -j1"):
        subprocess.run([sys.executable, "-c", WITH_MODULES, *line.split()], check=True)
    [sample] = read_rows(Path("p.jsonl"))
    assert sample["gold"]["root_cause_files"] == ["lib/Fees.pm"]
    assert "Failed test 'postage'" in sample["query"]["failure_excerpt"]
