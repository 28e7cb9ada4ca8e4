"""issue2code from the issues that pull requests close."""

import pytest

from curation.mining.issues import closed_numbers
from tests.mining.test_github import land, open_pull
from tests.support.server import Reply, script

REPORT = "Parcels that go abroad are sent back to us unpaid."
SOLVED = f"{REPORT} Edit: the cause is the missing customs_fee."
BEFORE = "2023-12-01T00:00:00Z"
AFTER = "2024-02-01T00:00:00Z"


@pytest.fixture
def closing(shop, github, mine):
    def call(body="Fixes #40", *flags):
        if not github.pulls:
            open_pull(shop)
            land(shop, github, body=body)
        return mine("issue2code", "--source", "github", *flags)

    return call


def history(edits):
    return {
        "title": "Add a customs fee",
        "body": SOLVED,
        "lastEditedAt": edits[0][0] if edits else None,
        "edits": {"totalCount": len(edits), "nodes": [{"editedAt": at, "diff": text} for at, text in edits]},
        "renames": {"nodes": [{"createdAt": AFTER, "previousTitle": "Parcels come back"}]},
    }


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Fixes #4, closes: #5 and resolved GH-4", [4, 5]),
        ("fix Acme/Shop#6; fixes https://github.com/acme/shop/issues/7", [6, 7]),
        ("Fixes other/shop#6. See #8. Prefixes #9 <!-- Closes #123 -->", []),
    ],
)
def test_only_closing_keywords_for_this_repository_count(text, numbers):
    assert closed_numbers(text, "acme/shop") == numbers


def test_without_a_token_the_text_is_todays_and_marked_so(github, closing):
    github.add_issue(40, "Parcels come back", f"{REPORT} See shipping.py.")
    [row] = closing().kept
    assert row["query"]["title"] == "Parcels come back"
    assert row["gold"]["root_cause_files"] == ["shop/shipping.py"]
    assert row["metadata"]["query_written"] == "unknown"
    assert row["metadata"]["created_at"] == BEFORE
    assert row["metadata"]["evidence"]["names_gold"]


@pytest.mark.parametrize(
    ("edits", "body", "written"),
    [
        ([], SOLVED, "before_fix"),
        ([(AFTER, SOLVED), (BEFORE, REPORT)], REPORT, "before_fix"),
        ([(AFTER, SOLVED), (BEFORE, None)], SOLVED, "unknown"),
    ],
)
def test_later_edits_are_undone(github, closing, monkeypatch, edits, body, written):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    github.add_issue(40, "Add a customs fee", SOLVED)
    github.histories[40] = history(edits)
    [row] = closing().kept
    assert row["query"] == {"title": "Parcels come back", "body": body}
    assert row["metadata"]["query_written"] == written
    github.histories.clear()
    assert closing().kept == [row]
    assert closing("", "--offline").kept == [row]


def test_a_limit_that_comes_with_status_200_is_waited_out(github, closing, monkeypatch, pauses):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    github.add_issue(40, "Parcels come back", REPORT)
    limited = Reply({"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]})
    github.intercept = script(("/graphql", limited))
    [row] = closing().kept
    assert pauses == [60]
    assert row["metadata"]["query_written"] == "unknown"


def test_an_issue_opened_after_the_pull_request_has_hindsight(github, closing):
    github.add_issue(40, "Parcels come back", REPORT, created_at=AFTER)
    assert closing().kept[0]["metadata"]["query_written"] == "with_hindsight"


@pytest.mark.parametrize(
    ("body", "reason"), [("Fixes #40, fixes #41", "several_issues"), ("Fixes #1", "no_report")]
)
def test_two_issues_or_a_pull_request_make_no_query(github, closing, body, reason):
    github.add_issue(40, "Parcels come back", REPORT)
    github.add_issue(41, "Letters come back", REPORT)
    assert closing(body).reasons == [reason]


def source_of(mined):
    return [row["metadata"]["evidence"]["source"] for row in mined.kept]


@pytest.mark.parametrize(
    ("body", "closer", "is_its_issue"),
    [
        ("Linked in the sidebar", 1, True),
        ("Its commit says so", "commit", True),
        ("Fixes #40", 2, False),
        ("Fixes #40", None, False),
        ("Fixes #40", {"number": 1, "repository": {"id": 8}}, False),
    ],
    ids=["sidebar", "commit", "another pull request", "by hand", "another repository"],
)
def test_with_a_token_github_says_what_closed_an_issue(
    shop, github, closing, monkeypatch, body, closer, is_its_issue
):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    commit = open_pull(shop)
    land(shop, github, body=body)
    github.add_issue(40, "Parcels come back", REPORT)
    github.close(40, {"oid": commit} if closer == "commit" else closer)
    assert ("closed_issue" in source_of(closing())) == is_its_issue


@pytest.mark.parametrize(("branch", "closed_at"), [("side", None), ("main", "2025-01-01T00:00:00Z")])
def test_without_one_a_keyword_counts_only_where_github_acts_on_it(github, closing, branch, closed_at):
    github.add_issue(40, "Parcels come back", REPORT)
    assert source_of(closing()) == ["closed_issue"]
    github.pulls[0]["base"]["ref"] = branch
    github.issues[0]["closed_at"] = closed_at
    assert "closed_issue" not in source_of(closing("", "--raw", "afresh"))


def test_a_query_that_breaks_down_costs_at_most_its_issue(github, closing, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    for number in (40, 41, 42):
        github.add_issue(number, "Parcels come back", REPORT)
    github.close(40, 1)
    wrong = Reply({"data": None, "errors": [{"message": "Something went wrong while executing your query."}]})
    github.intercept = lambda call: b"issue42" in call.body and wrong
    assert source_of(closing("Linked in the sidebar")) == ["closed_issue"]
