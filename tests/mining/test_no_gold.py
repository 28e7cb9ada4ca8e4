from pathlib import Path

import pytest

from curation.mining.no_gold.outside_cause import _cause_in
from tests.mining.test_github import LogHost, land, open_pull
from tests.support.repos import CUSTOMS_TEST, RepoBuilder
from tests.support.samples import read_rows, row, write_rows

REPORTS = [
    "Totals are rounded twice on Windows",
    "Installing hangs while the index is fetched",
    "Shipping ignores my own tariff table",
]


@pytest.fixture
def mined(arb):
    def call(kind, *more, repo="acme/shop"):
        arb("mine-no-gold", repo, "--kind", kind, "--out", "none.jsonl", *more)
        kept = read_rows(Path("none.jsonl"))
        if kept:
            arb("validate", "--strict", "none.jsonl")
        return kept, [each["reason"] for each in read_rows(Path("none.dropped.jsonl"))]

    return call


def closed_issue(github, number, title, *comments, association="MEMBER"):
    dates = {"created_at": "2024-04-01T00:00:00Z", "closed_at": "2024-05-02T00:00:00Z"}
    github.add_issue(number, title, "It happens every time.", state_reason="not_planned", **dates)
    for comment in comments:
        github.add_issue_comment(number, comment, association)


def test_a_failure_that_passed_on_the_same_commit_has_no_gold(shop, github, mined):
    with LogHost() as logs:
        open_pull(shop)
        flaky = shop.append("Cover the fee", CUSTOMS_TEST)
        github.add_run(shop, "failure", f"{logs.url}/log")
        github.add_run(shop, "success")
        land(shop, github)
        open_pull(shop)
        github.add_run(shop, "failure", f"{logs.url}/log")
        shop.append("Mend", {"shop/prices.py": "RATE = 7\n"})
        github.add_run(shop, "success")
        land(shop, github)
        [sample], reasons = mined("flaky-ci")
    assert (sample["base_commit"], sample["gold"]["reason"], sample["metadata"]["organic"]) == (
        flaky,
        "flaky_ci",
        True,
    )
    assert "assert 6 == 7" in sample["query"]["text"]
    assert reasons == ["no_flaky_job"]


def test_an_issue_counts_only_where_a_maintainer_states_an_outside_cause(shop, github, mined):
    shop.append("Mend the basket, for #14", {"shop/basket.py": "\n"})
    closed_issue(github, 10, REPORTS[0], "Thanks. This is an upstream bug in libc, so I am closing it.")
    closed_issue(github, 11, REPORTS[1], "The registry was down for an hour.")
    closed_issue(github, 12, REPORTS[2], "There is a typo in your settings.")
    closed_issue(github, 13, "A", "Is this an upstream bug?", "> This is an upstream bug.\n\nI cannot tell.")
    closed_issue(github, 14, "B", "This is an upstream bug.")
    closed_issue(github, 15, "C", "This is an upstream bug.", association="NONE")
    closed_issue(github, 16, "D", "This is an upstream bug.", "Fixed in #20 after all.")
    kept, reasons = mined("outside-cause")
    assert {each["query"]["text"].split("\n")[0]: each["gold"]["reason"] for each in kept} == dict(
        zip(REPORTS, ("upstream_dependency", "external_service", "user_error"), strict=True)
    )
    assert reasons == ["no_outside_cause", "closed_by_a_change", "no_outside_cause", "closed_by_a_change"]
    assert mined("outside-cause", "--offline")[0] == kept


def test_a_query_is_asked_only_of_another_repository_that_cannot_answer_it(shop, tmp_path, mined):
    other = RepoBuilder(tmp_path / "camera")
    other.commit("Start", {"camera/lens.py": "zoom = 1\n", "camera/prices.py": "lens = 2\n"})
    queries = [
        row("fits", commit=shop.head),
        row("names", text="The shop charges twice", commit=shop.head),
        row("alike", "trace2code", "Wrong discount", ["shop/prices.py"], commit=shop.head),
        row("rust", gold=["tests/a.rs"], commit=shop.head),
    ]
    write_rows(Path("q.jsonl"), queries)
    [sample], reasons = mined("wrong-repo", "--queries", "q.jsonl", repo=other.path)
    assert (sample["repo"], sample["metadata"]["organic"]) == ("local/camera", False)
    assert reasons == ["names_a_repository", "may_have_an_answer", "no_other_repository"]
    assert mined("wrong-repo", "--queries", "q.jsonl")[0] == []


@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        ("this isn't user error, our bug.", None),
        ("that was not a network problem.", None),
        ("this is not a big problem, we will fix it.", None),
        ("this is not a shop bug.", "upstream_dependency"),
        ("it is not an issue with `shop`.", "upstream_dependency"),
    ],
)
def test_a_cause_that_is_denied_is_none(comment, reason):
    assert _cause_in(comment, "shop") == (reason and (reason, comment))


def test_an_issue_that_a_link_closed_has_gold_and_a_private_member_is_a_maintainer(
    shop, github, mined, monkeypatch
):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    open_pull(shop)
    land(shop, github)
    for number, title in enumerate(["A", "B", REPORTS[0], "D"], 10):
        closed_issue(github, number, title)
        login = "reporter" if title == "D" else "mia"
        github.add_issue_comment(number, "This is an upstream bug.", "CONTRIBUTOR", login)
    github.close(10, 1)
    github.close(11, linked=[True])
    github.close(12, linked=[False])
    github.close(13, actor="reporter")
    kept, reasons = mined("outside-cause")
    assert (len(kept), reasons) == (1, ["closed_by_a_change", "closed_by_a_change", "no_outside_cause"])


def test_without_a_token_an_issue_that_closed_with_a_merge_may_have_gold(shop, github, mined):
    open_pull(shop)
    land(shop, github, merged_at="2024-05-01T23:59:58Z")
    closed_issue(github, 10, REPORTS[0], "This is an upstream bug.")
    assert mined("outside-cause") == ([], ["closed_by_a_change"])


def test_what_a_maintainer_says_is_kept_without_personal_details(shop, github, mined):
    closed_issue(
        github,
        10,
        REPORTS[0],
        "Thanks @alice this is an upstream bug, so call +1 415 555 0199 or bob@acme.com",
    )
    [row], _ = mined("outside-cause")
    said = row["metadata"]["evidence"]["maintainer_says"]
    assert "upstream bug" in said
    assert not any(detail in said for detail in ("alice", "0199", "bob"))
