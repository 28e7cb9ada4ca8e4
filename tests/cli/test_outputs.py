"""No command overwrites its own input."""

import shutil
from pathlib import Path

import pytest

from tests.support.samples import write_rows

COMMANDS = [
    "eval bm25 c.jsonl --out c.jsonl",
    "eval bm25 c.jsonl --details link.jsonl",
    "eval bm25 c_details.jsonl --out c_summary.json",
    "eval bm25 folder --out folder/samples.jsonl",
    "eval bm25 c.jsonl --keep-list keep.jsonl --out keep.jsonl",
    "eval bm25 c.jsonl --config shop.toml --out shop.toml",
    "eval-baseline c.jsonl --out c.jsonl",
    "eval-selective bm25 c.jsonl --out s_summary.json --sweep c.jsonl",
    "score run_details.jsonl c.jsonl --out run_summary.json",
    "score run_details.jsonl c.jsonl --out c.jsonl",
    "reproduce c.jsonl --out c.jsonl --no-sandbox",
    "mine acme/shop --task code2test --exclude c.jsonl --out c.jsonl",
    "mine-no-gold acme/shop --kind wrong-repo --queries c.jsonl --out c.jsonl",
    "export c.jsonl --format swebench --out c.jsonl",
    "audit export c.jsonl --out c.jsonl --force",
    "audit spot-check c.jsonl --out c.jsonl",
    "report-models --eval-dir . --out board.md --json-out run_summary.json",
    "eval-ranked-context --baseline-details run_details.jsonl --out run_summary.json",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_that_is_an_input_is_refused(arb, rows, command):
    write_rows(Path("c.jsonl"), rows)
    write_rows(Path("folder/samples.jsonl"), rows)
    write_rows(Path("keep.jsonl"), [{"sample_id": "ship", "verdict": "valid"}])
    shutil.copy("c.jsonl", "c_details.jsonl")
    Path("link.jsonl").symlink_to("c.jsonl")
    Path("shop.toml").write_text("[roles]\n")
    arb("eval", "bm25", "c.jsonl", "--out", "run_summary.json")
    before = {path: path.read_bytes() for path in [*Path().glob("*.*"), Path("folder/samples.jsonl")]}
    assert "would be overwritten" in arb(*command.split(), code=2).err
    assert {path: path.read_bytes() for path in before} == before


def test_two_outputs_cannot_share_a_file(arb, rows):
    samples = write_rows(Path("c.jsonl"), rows)
    assert "one file" in arb("eval", "bm25", samples, "--out", "x.json", "--details", "./x.json", code=2).err
