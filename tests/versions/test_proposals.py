import json
from pathlib import Path

import pytest

from tests.support.repos import CUSTOMS, CUSTOMS_TEST, SHOP, RepoBuilder
from tests.support.samples import row, write_rows

TITLE = "Charge a customs fee on parcels sent abroad"


@pytest.fixture
def shop(repo):
    repo.commit("Open the shop", SHOP)
    return repo


def test_a_pull_request_with_two_fits_lists_them_and_takes_the_choice(arb, shop, github):
    base = shop.head
    shop.append("Fee", CUSTOMS | CUSTOMS_TEST)
    comment = github.add_comment(
        shop, "Should a basket's total include `customs_fee` too?", "shop/shipping.py"
    )
    head = shop.append("Answer", {"shop/basket.py": "\n\nEXTRA = customs_fee()\n"})
    url = github.add_pull(shop, TITLE, head, head, base)["html_url"]
    listed = arb("propose", url, code=2).out
    assert all(flag in listed for flag in ("--task code2test", f"--comment {comment['html_url']}"))
    arb("propose", url, "--comment", comment["html_url"])
    assert "Proposals checked: 1" in arb("check-proposals").out
    assert {call.headers["Authorization"] for call in github.calls} == {None}


def test_a_refusal_names_the_gate_and_a_correction_passes_it(arb, shop):
    shop.append("Fix it", CUSTOMS | CUSTOMS_TEST)
    command = ("propose", f"{shop.path}@HEAD", "--task", "code2test")
    assert "stopped by too_little_text (0 telling words). Say what" in arb(*command, code=1).err
    assert "gold_not_in_corpus" in arb(*command, "--title", TITLE, "--gold", "tests/none.py", code=1).err
    path = Path(arb(*command, "--title", TITLE, "--json").json["path"])
    arb("check-proposals")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"audit": {"verdict": "valid"}}))
    assert "cannot bring its own verdict" in arb("check-proposals", code=1).out


def test_any_change_to_a_frozen_version_fails_the_check(arb, tmp_path):
    project = RepoBuilder(tmp_path / "project")
    samples = write_rows(project.path / "benchmark/v1/samples.jsonl", [row()])
    project.commit("Freeze", {})
    arb("check-proposals", "--root", project.path, "--base", "HEAD")
    write_rows(samples, [row(text="Reworded")])
    assert (
        "samples.jsonl: a frozen version never changes"
        in arb("check-proposals", "--root", project.path, "--base", "HEAD", code=1).out
    )
