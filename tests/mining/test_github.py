import time
from pathlib import Path

import pytest

from tests.support.repos import CUSTOMS, CUSTOMS_TEST
from tests.support.server import CUT, Reply, StandIn, script

TITLE = "Charge a customs fee on parcels sent abroad"
ASK = "Shouldn't the total of a basket include `customs_fee` too?"
ANSWER = {"shop/basket.py": "\n\nEXTRA = customs_fee()\n"}
UPSTREAM = {"shop/prices.py": "\n\nFEES = [customs_fee]\n"}
LOG = b"""2024-01-03T10:00:00.1Z =================================== FAILURES ===================================
2024-01-03T10:00:00.1Z _________________________________ test_customs _________________________________
2024-01-03T10:00:00.1Z tests/test_shipping.py:9: in test_customs
2024-01-03T10:00:00.1Z     assert customs_fee() == 7
2024-01-03T10:00:00.1Z E   assert 6 == 7
2024-01-03T10:00:00.1Z =========================== 1 failed in 0.1s ===================================
"""


@pytest.fixture
def crawl(mine, github):
    return lambda task="code2test", *flags: mine(task, "--source", "github", *flags)


def open_pull(shop):
    shop.git("switch", "-C", "topic", "main")
    return shop.append("Add the fee", CUSTOMS)


def land(shop, github, how="merge", title=TITLE, **more):
    """Main moves on before the pull request lands, so `base.sha` is not the diff base."""
    head = shop.head
    stale_base = shop.git("merge-base", "main", "HEAD")
    shop.git("switch", "main")
    base = shop.append("Meanwhile", {"README.md": "More.\n"})
    if how == "merge":
        shop.merge("topic", "Merge it")
    elif how == "squash":
        shop.git("merge", "--squash", "topic")
        shop.commit("Squashed", {})
    else:
        shop.git("cherry-pick", "main..topic")
    github.add_pull(shop, title, head, shop.head, stale_base, **more)
    return base


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_base_and_fix_differ_by_the_change_alone(shop, github, crawl, how):
    open_pull(shop)
    shop.append("Cover the fee", CUSTOMS_TEST)
    base = land(shop, github, how, user=None)
    [row] = crawl().kept
    assert (row["base_commit"], row["gold"]["fix_commit"]) == (base, shop.head)
    assert row["metadata"]["evidence"]["landed_by"] == how


def test_a_wrong_merge_commit_is_corrected_from_history(shop, github, crawl):
    open_pull(shop)
    shop.append("Cover the fee", CUSTOMS_TEST)
    base = land(shop, github, merge_commit_sha="f" * 40)
    assert crawl().kept[0]["base_commit"] == base


def test_the_template_is_stripped_from_the_body(shop, github, crawl):
    shop.commit("Template", {".github/PULL_REQUEST_TEMPLATE.md": "Thank you for your pull request!\n"})
    open_pull(shop)
    shop.append("Cover the fee", CUSTOMS_TEST)
    land(shop, github, body="Thank you for your pull request!\r\n\r\n- Parcels pay more.")
    assert crawl().kept[0]["query"]["pr_body"] == "- Parcels pay more."


def test_an_answer_is_later_descended_and_bears_on_the_comment(arb, shop, github, crawl):
    open_pull(shop)
    comment = github.add_comment(shop, ASK, "shop/shipping.py")
    github.add_comment(shop, "Done.", "shop/shipping.py", in_reply_to_id=comment["id"], user={"login": "ada"})
    answer = shop.append("Answer", ANSWER)
    shop.append("Unrelated", {"tests/test_basket.py": "\nUNRELATED = 1\n"})
    land(shop, github)
    [row] = crawl("comment2context").kept
    assert [entry["path"] for entry in row["gold"]["must_context_files"]] == ["shop/basket.py"]
    assert (row["query"]["diff_hunk_context"], row["query"]["line"]) == (
        "@@ -1,1 +1,2 @@\n context\n+added",
        1,
    )
    assert row["metadata"]["evidence"]["answer_commit"] == answer
    assert "author_confirms" in row["metadata"]["evidence"]["signals"]
    arb("validate", "--strict", "out.jsonl")


def test_a_comment_has_the_title_and_the_line_that_its_reviewer_saw(shop, github, crawl, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a token")
    open_pull(shop)
    github.add_comment(
        shop, ASK, "shop/shipping.py", "@@ -40,2 +1,1 @@\n context\n-removed", original_line=41
    )
    shop.append("Answer", ANSWER)
    land(shop, github, title="Add the fee to the basket too")
    rename = {"createdAt": "2030-01-01T00:00:00Z", "previousTitle": TITLE}
    github.histories[1] = {"title": "Add the fee to the basket too", "renames": {"nodes": [rename]}}
    [row] = crawl("comment2context").kept
    assert (row["query"]["pr_title"], row["query"]["line"]) == (TITLE, 2)


def test_what_a_merge_of_main_brings_and_what_is_older_than_the_comment_are_no_answers(shop, github, crawl):
    open_pull(shop)
    github.add_comment(shop, ASK, "shop/shipping.py", created_at="2024-01-04T12:00:00Z")
    shop.append("Made before the comment", ANSWER)
    shop.git("switch", "main")
    shop.append("Upstream", UPSTREAM)
    shop.git("switch", "topic")
    shop.merge("main", "Merge main")
    land(shop, github)
    assert crawl("comment2context").reasons == ["no_later_commit"]


def test_a_force_pushed_pull_request_is_compared_by_its_own_diffs(shop, github, crawl):
    open_pull(shop)
    github.add_comment(shop, ASK, "shop/shipping.py")
    github.add_comment(shop, ASK, "shop/shipping.py", original_commit_id="e" * 40)
    shop.git("switch", "main")
    shop.append("Upstream", UPSTREAM)
    shop.git("switch", "-C", "topic")
    shop.append("Add the fee, reworked", CUSTOMS | ANSWER)
    land(shop, github)
    mined = crawl("comment2context")
    assert [entry["path"] for entry in mined.kept[0]["gold"]["must_context_files"]] == ["shop/basket.py"]
    assert mined.reasons == ["reviewed_commit_gone"]


class LogHost(StandIn):
    def answer(self, call):
        return Reply(LOG)


def test_red_then_green_gives_a_trace_and_the_token_stays_with_the_api(arb, shop, github, crawl, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "planted-value")
    with LogHost() as logs:
        for log_url in (f"{logs.url}/log", None):
            open_pull(shop)
            red = shop.append("Cover the fee", CUSTOMS_TEST)
            github.add_run(shop, "failure", log_url)
            green = shop.append("Mend", {"shop/prices.py": "RATE = 7\n"})
            github.add_run(shop, "success")
            shop.append("Later", ANSWER)
            land(shop, github)
            if log_url:
                expected = red, green, ["shop/prices.py"]
        mined = crawl("trace2code")
    [row] = [row for row in mined.kept if row["query"]["failure_excerpt"]]
    assert (row["base_commit"], row["gold"]["fix_commit"], row["gold"]["root_cause_files"]) == expected
    assert "assert 6 == 7" in row["query"]["failure_excerpt"]
    assert "2024-01" not in row["query"]["failure_excerpt"]
    assert "log_expired" in mined.reasons
    assert [call.headers["Authorization"] for call in logs.calls] == [None]
    assert {call.headers["Authorization"] for call in github.calls} == {"Bearer planted-value"}
    assert not any(b"planted-value" in path.read_bytes() for path in Path("raw").rglob("*") if path.is_file())


@pytest.fixture
def five_pulls(shop, github):
    github.page_size = 2
    for word in ("customs", "insurance", "storage", "express", "weekend"):
        open_pull(shop)
        shop.append("Cover", CUSTOMS_TEST)
        land(shop, github, title=f"Charge {word} fees on {word} parcels")


def test_limits_and_bad_gateways_are_waited_out(five_pulls, github, crawl, pauses):
    used_up = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 1000}
    github.intercept = script(
        ("/pulls", Reply({"message": "API rate limit exceeded"}, 403, used_up)),
        ("/pulls", Reply({"message": "You have exceeded a secondary rate limit"}, 403)),
        ("/pulls", Reply({}, 429, {"retry-after": 7})),
        ("/pulls", Reply(b"<html>", 502)),
        ("/pulls", CUT),
    )
    assert len(crawl().kept) == 5
    assert 900 < pauses[0] <= 1001
    assert pauses[1:] == [120, 7, 8, 16]


def test_a_crawl_resumes_reruns_cheaply_and_can_be_retuned_offline(arb, five_pulls, shop, github, crawl):
    github.intercept = lambda call: call.query.get("page") == "3" and Reply({"message": "No access"}, 403)
    failed = arb(
        "mine", "acme/shop", "--task", "code2test", "--out", "out.jsonl", "--source", "github", code=1
    )
    assert "GitHub answered 403 for /repos/acme/shop/pulls: No access" in failed.err
    github.intercept = script()
    github.calls.clear()
    assert len(crawl().kept) == 5
    assert [call.query.get("page") for call in github.calls] == [None, "3", None]
    open_pull(shop)
    land(shop, github)
    github.calls.clear()
    assert crawl().reasons == ["no_existing_test"]
    assert len(github.calls) == 3
    github.calls.clear()
    assert len(crawl("code2test", "--offline").kept) == 5
    assert github.calls == []


def test_a_renamed_repository_is_followed(five_pulls, github, crawl):
    github.name = "acme/store"
    assert {row["repo"] for row in crawl().kept} == {"acme/shop"}
    assert github.calls[-1].path == "/repos/acme/store/pulls"


def test_a_new_test_that_nobody_asked_for_is_no_answer(shop, github, crawl):
    open_pull(shop)
    github.add_comment(shop, "Please have `customs_fee` return whole euros here.", "shop/shipping.py")
    shop.append("Answer", {"shop/shipping.py": "\nEUROS = customs_fee()\n"} | CUSTOMS_TEST)
    land(shop, github)
    assert crawl("comment2context").reasons == ["answer_unclear"]


def test_a_run_that_has_expired_since_it_was_listed_does_not_block_the_others(shop, github, crawl):
    open_pull(shop)
    github.add_run(shop, "failure")
    github.add_run(shop, "failure")
    land(shop, github)
    github.intercept = lambda call: "/runs/900/" in call.path and Reply({"message": "Not Found"}, 404)
    assert "never_green" in crawl("trace2code").reasons


def test_half_a_surrogate_pair_in_a_title_ends_no_run(shop, github, crawl):
    open_pull(shop)
    shop.append("Cover the fee", CUSTOMS_TEST)
    land(shop, github, title=f"{TITLE} \ud83d")
    assert crawl().kept[0]["query"]["pr_title"] == f"{TITLE} ?"
