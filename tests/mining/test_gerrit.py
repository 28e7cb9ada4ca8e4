"""Gerrit as a source: patch sets, rebases, stacks, replies, bots, and fetching the refs."""

import json
import shutil
from pathlib import Path

import pytest

from curation.audit.evidence import AuditEvidence
from curation.audit.pages import page
from curation.repos import git as git_module
from curation.samples.sample import Sample
from tests.support.gerrit import OWNER, SERVER, GerritChange
from tests.support.repos import CUSTOMS, CUSTOMS_TEST, SHOP, RepoBuilder

ASK = "Shouldn't the total of a basket include `customs_fee` too?"
ANSWER = {"shop/basket.py": "\n\nEXTRA = customs_fee()\n"}
UPSTREAM = {"shop/prices.py": "\n\nFEES = [customs_fee]\n"}
MINE = ("mine", "acme/shop", "--task", "comment2context", "--source", "gerrit", "--out", "out.jsonl")


def answered(change):
    change.upload(CUSTOMS)
    uuid = change.comment(ASK)
    change.upload(CUSTOMS | ANSWER)
    change.submit()
    return uuid


@pytest.fixture
def server(shop, tmp_path):
    """The shop as a remote, of which the repositories folder has no clone."""
    (tmp_path / "repos/acme__shop.git").unlink()
    (tmp_path / "remote/acme").mkdir(parents=True)
    (tmp_path / "remote/acme/shop.git").symlink_to(shop.path / ".git")


def test_a_thread_becomes_a_sample(arb, shop, change, reviews):
    base = shop.head
    reviewed = change.upload(CUSTOMS)
    uuid = change.comment(ASK)
    change.reply(change.reply(uuid, "Which total?"), "Done")
    answer = change.upload(CUSTOMS | ANSWER)
    change.submit()
    mined = reviews()
    assert mined.gold == {ASK: ["shop/basket.py"]}
    assert mined.reasons == []
    [row] = mined.kept
    assert (row["base_commit"], row["gold"]["fix_commit"], row["metadata"]["pr"]) == (base, answer, 1207)
    hunk = "@@ -1,2 +1,5 @@\n def shipping_cost(weight):\n     return weight * 4\n+\n+\n+def customs_fee():"
    assert row["query"]["diff_hunk_context"] == hunk
    evidence = row["metadata"]["evidence"]
    assert (evidence["answer_base"], evidence["answer_commit"]) == (reviewed, answer)
    assert evidence["comment_url"] == f"{change.url}/comment/{uuid}/"
    assert "author_confirms" in evidence["signals"]
    arb("validate", "--strict", "out.jsonl")


def test_the_reviewed_lines_are_there_for_who_asks_although_the_base_lacks_the_file(change, reviews):
    new_file = {"shop/customs.py": "def customs_fee():\n    return 7 < 8\n"}
    change.upload({}, files=new_file)
    change.comment(ASK, "shop/customs.py", 1)
    change.upload(ANSWER, files=new_file)
    change.submit()
    sample = Sample(reviews().kept[0])
    assert sample.query.reviewed_lines == ("shop/customs.py", 1, "def customs_fee():\n    return 7 < 8")
    assert "return 7" not in sample.query.text
    assert "return 7 &lt; 8" in page(AuditEvidence(sample, []), blind=True)["data"]["query"]


def test_a_comment_on_a_removed_line_shows_that_line(change, reviews):
    shorter = {"shop/prices.py": "def apply_discount(amount):\n    return amount * 0.9\n"}
    change.upload({}, files=shorter)
    change.comment("The basket should take over `round_cents` then.", "shop/prices.py", 5, side=0)
    change.upload({"shop/basket.py": "\n\ndef round_cents(amount):\n    return amount\n"}, files=shorter)
    change.submit()
    [row] = reviews().kept
    assert row["query_context"]["reviewed_lines"]["text"].endswith("\ndef round_cents(amount):")


def test_what_a_rebase_brings_is_no_answer(shop, change, reviews):
    own = CUSTOMS | {"shop/prices.py": "\n\nRATE = 3\n"}
    change.upload(own)
    change.comment(ASK)
    base = shop.append("Upstream", UPSTREAM)
    change.upload(own)
    change.upload(own | ANSWER)
    change.submit()
    mined = reviews()
    assert mined.gold == {ASK: ["shop/basket.py"]}
    assert mined.kept[0]["base_commit"] == base


def test_an_answer_that_comes_with_a_rebase_is_told_from_it(shop, change, reviews):
    change.upload(CUSTOMS)
    change.comment(ASK)
    shop.append("Upstream", UPSTREAM | {"shop/basket.py": "\nLIMIT = 9\n"})
    change.upload(CUSTOMS | ANSWER)
    change.submit()
    assert reviews().gold == {ASK: ["shop/basket.py"]}


def test_a_stacked_change_is_compared_with_its_own_parent(shop, change, reviews):
    below = GerritChange(shop, 1206, "List the fees")
    change.upload(CUSTOMS, parent=below.upload({"shop/prices.py": "\n\nFEES = []\n"}))
    change.comment(ASK)
    parent = below.upload(UPSTREAM)
    change.upload(CUSTOMS | ANSWER, parent=parent)
    below.submit()
    change.submit()
    mined = reviews()
    assert mined.gold == {ASK: ["shop/basket.py"]}
    assert mined.kept[0]["base_commit"] == parent


def test_a_change_that_was_applied_again_on_submit_is_found_by_its_id(shop, change, reviews):
    change.upload(CUSTOMS)
    change.comment(ASK)
    answer = change.upload(CUSTOMS | ANSWER)
    change.event(OWNER, "Status: merged")
    assert reviews().reasons == ["not_on_a_branch"]
    base = shop.append("Upstream", UPSTREAM)
    shop.git("cherry-pick", answer)
    assert reviews().kept[0]["base_commit"] == base


def test_an_abandoned_change_gives_nothing_whatever_people_write(change, reviews):
    change.upload(CUSTOMS)
    change.comment(ASK)
    change.upload(CUSTOMS | ANSWER)
    change.event(OWNER, "Status: abandoned")
    change.event(OWNER, words="Status: merged")
    assert reviews().reasons == ["not_merged"]


def test_bots_the_owner_and_the_commit_message_make_no_query(change, reviews):
    change.upload(CUSTOMS)
    change.comment(ASK, author=9, footers=["Tag: autogenerated:lint"])
    change.comment(ASK, tag="autogenerated:lint")
    change.comment(ASK, author=OWNER)
    change.comment(ASK, "/COMMIT_MSG")
    change.reply(change.comment(ASK), "I'd rather do that in a follow-up.")
    change.upload(CUSTOMS | ANSWER)
    change.submit()
    assert reviews().reasons == ["bot", "bot", "own_comment", "not_on_a_file", "declined"]


def test_a_damaged_comment_costs_only_itself(arb, change):
    change.upload(CUSTOMS)
    change.comment("Lost", writtenOn="yesterday")
    answered(change)
    outcome = arb(*MINE, "--json")
    assert outcome.json["kept"] == 1
    assert "1 of Gerrit's notes or comments cannot be read" in outcome.err


def test_other_tasks_can_use_the_source_and_the_period_holds(change, mine):
    change.upload(CUSTOMS | CUSTOMS_TEST)
    change.submit()
    assert mine("code2test", "--source", "gerrit").kept[0]["metadata"]["pr_url"] == change.url
    assert mine("code2test", "--source", "gerrit", "--since", "2025-01-01").kept == []


def test_reading_reviews_takes_no_process_for_each_change(shop, reviews, monkeypatch):
    calls = []
    run = git_module.git

    def counted(*arguments, **keywords):
        calls.append(arguments)
        return run(*arguments, **keywords)

    monkeypatch.setattr(git_module, "git", counted)
    counts = []
    for numbers in ([1, 2], [3, 4, 5]):
        for number in numbers:
            change = GerritChange(shop, number)
            change.upload(CUSTOMS)
            change.comment(ASK)
            change.submit()
        calls.clear()
        assert reviews().reasons == ["no_later_commit"] * numbers[-1]
        counts.append(len(calls))
    assert counts[0] == counts[1]


def test_the_refs_are_fetched_when_the_clone_lacks_them_and_again_on_update(
    arb, server, shop, change, reviews
):
    answered(change)
    assert "Run once without --offline" in arb(*MINE, "--offline", code=1).err
    assert len(reviews().kept) == 1
    later = GerritChange(shop, 1300)
    later.upload(CUSTOMS)
    later.comment(ASK)
    assert reviews().reasons == []
    assert reviews("--update").reasons == ["not_merged"]


def test_a_remote_without_reviews_or_out_of_reach_is_said_to_be_so(arb, server, tmp_path):
    assert "nor its remote has Gerrit reviews" in arb(*MINE, code=1).err
    shutil.rmtree(tmp_path / "remote")
    assert "cannot fetch refs/changes/*" in arb(*MINE, code=1).err


def test_a_users_clone_gets_reviews_from_its_own_remote_and_is_only_read(
    arb, shop, change, reviews, tmp_path
):
    answered(change)
    shop.git("clone", "--quiet", "--no-local", shop.path, tmp_path / "mine")
    before = sorted((tmp_path / "mine").rglob("*"))
    assert reviews(repo=tmp_path / "mine").gold == {ASK: ["shop/basket.py"]}
    assert sorted((tmp_path / "mine").rglob("*")) == before


def test_a_release_finds_the_base_in_a_plain_clone(arb, shop, change, reviews, tmp_path):
    answered(change)
    [row] = reviews().kept
    plain = RepoBuilder(tmp_path / "plain")
    plain.git("pull", shop.path)
    assert plain.git("cat-file", "-t", f"{row['base_commit']}:shop/basket.py") == "blob"


def test_a_comment_can_be_proposed_by_its_url(arb, server, change, tmp_path, monkeypatch):
    uuid = answered(change)
    (tmp_path / "gitconfig").write_text(f'[url "{tmp_path}/remote/"]\ninsteadOf = {SERVER}/\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    path = arb("propose", f"{change.url}/comment/{uuid}/", "--json").json["path"]
    assert json.loads(Path(path).read_text())["query"]["review_comment"] == ASK
    assert "Proposals checked: 1" in arb("check-proposals").out
    assert "opens a thread" in arb("propose", change.url, "--comment", "none", code=2).err


def test_a_proposed_comment_still_competes_with_the_others(arb, shop, change):
    change.upload(CUSTOMS)
    uuid = change.comment(ASK)
    change.comment("Could a basket tell its `customs_fee` as well?")
    change.upload(CUSTOMS | ANSWER)
    command = ("propose", f"{shop.path}@{change.ref}/2", "--comment", uuid)
    assert "change 1207 is not merged" in arb(*command, code=1).err
    change.submit()
    assert "stopped by answer_unclear" in arb(*command, code=1).err


def test_grow_finds_reviews_that_only_the_remote_has(arb, change, server):
    answered(change)
    Path("releases/v2").mkdir(parents=True)
    Path("releases/v2/release.toml").write_text("[targets]\ncomment2context = 1\n")
    assert arb("grow", "v2", "acme/shop", "--margin", 0, "--json").json["queued"] == 1


def test_a_comment_on_the_parents_side_gets_its_line_in_the_patch_set(shop, change, reviews):
    longer = {"shop/shipping.py": "# A line.\n" * 40 + SHOP["shop/shipping.py"]}
    change.upload(CUSTOMS, files=longer)
    change.comment(ASK, line=2, side=0)
    change.upload(CUSTOMS | ANSWER, files=longer)
    change.submit()
    [row] = reviews().kept
    assert row["query"]["line"] == 42
