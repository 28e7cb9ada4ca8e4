"""What GitHub does that a crawler must allow for: trial merges, re-runs, lost logs and commits on no branch."""

import pytest

from tests.mining.test_github import ANSWER, ASK, LOG, UPSTREAM, land, open_pull
from tests.support.repos import CUSTOMS_TEST
from tests.support.server import Reply, StandIn


class LogHost(StandIn):
    """Serves the failing log after a checkout of `/<head>/<base>`. `/lost` is the log of a job with no runner."""

    def answer(self, call):
        if call.path == "/lost":
            return Reply(b"BlobNotFound", 404)
        head, _, base = call.path.removeprefix("/").partition("/")
        return Reply(f"HEAD is now at 1234567 Merge {head} into {base}\n".encode() + LOG)


@pytest.fixture
def logs():
    with LogHost() as host:
        yield host


@pytest.fixture
def traces(mine, github):
    def call(*flags):
        mined = mine("trace2code", "--source", "github", *flags)
        mined.traces = [row for row in mined.kept if row["query"]["failure_excerpt"]]
        return mined

    return call


def red_then_green(shop, github, log_url):
    open_pull(shop)
    shop.append("Cover the fee", CUSTOMS_TEST)
    github.add_run(shop, "failure", log_url)
    shop.append("Mend", {"shop/prices.py": "RATE = 7\n"})
    github.add_run(shop, "success")


@pytest.mark.parametrize("known_from", ["logs", "dates"])
@pytest.mark.parametrize("upstream", [UPSTREAM, {"README.md": "Words.\n"}])
def test_a_job_that_the_base_branch_may_have_mended_gives_no_gold(
    shop, github, logs, traces, known_from, upstream
):
    def log_url():
        return (
            f"{logs.url}/{shop.head}/{shop.git('rev-parse', 'main')}"
            if known_from == "logs"
            else f"{logs.url}/a"
        )

    open_pull(shop)
    github.add_run(shop, "failure", log_url())
    shop.git("switch", "main")
    pushed_at = shop.now
    if known_from == "logs":
        # Committed long before it was pushed, so its date misleads.
        shop.now = shop.now.replace(year=2023)
    shop.append("Mend the base branch", upstream)
    shop.now = max(shop.now, pushed_at)
    shop.git("switch", "topic")
    shop.append("Unrelated", ANSWER)
    github.add_run(shop, "success", log_url())
    land(shop, github)
    mined = traces()
    assert ("base_branch_moved" in mined.reasons) == (upstream is UPSTREAM)
    assert len(mined.traces) == (upstream is not UPSTREAM)


def test_a_later_crawl_sees_that_a_failure_passed_when_run_again(shop, github, logs, traces):
    github.page_size = 1
    red_then_green(shop, github, f"{logs.url}/a")
    shop.append("Later", ANSWER)
    github.add_run(shop, "success")
    land(shop, github)
    assert len(traces().traces) == 1
    github.runs[0] |= {"conclusion": "success", "run_attempt": 2, "updated_at": "2024-01-20T00:00:00Z"}
    github.jobs[900].append({"id": 990, "name": "tests", "conclusion": "success"})
    mined = traces()
    assert mined.traces == []
    assert "flaky" in mined.reasons


def test_a_job_with_no_log_stops_no_crawl_and_is_asked_for_once(shop, github, logs, traces):
    for path in ("lost", "a"):
        red_then_green(shop, github, f"{logs.url}/{path}")
        land(shop, github)
    traces()
    mined = traces()
    assert len(mined.traces) == 1
    assert "log_missing" in mined.reasons
    assert [call.path for call in logs.calls] == ["/lost", "/a"]


def test_since_limits_runs_jobs_and_logs(shop, github, logs, traces):
    github.page_size = 1
    red_then_green(shop, github, f"{logs.url}/old")
    land(shop, github)
    shop.now = shop.now.replace(month=6)
    red_then_green(shop, github, f"{logs.url}/new")
    land(shop, github, created_at="2024-06-01T00:00:00Z")
    merged_on = github.pulls[-1]["merged_at"].partition("T")[0]
    assert len(traces("--since", merged_on).traces) == 1
    assert [call.path for call in logs.calls] == ["/new"]
    paths = [call.path.partition("/actions/")[2] for call in github.calls]
    assert [path for path in paths if path.endswith("/jobs")] == ["runs/902/jobs", "runs/903/jobs"]
    assert paths.count("runs") == 3


def test_a_local_clone_is_given_the_commits_of_a_squashed_pull_request(shop, github, mine, tmp_path):
    open_pull(shop)
    github.add_comment(shop, ASK, "shop/shipping.py")
    shop.append("Answer", ANSWER)
    land(shop, github, "squash")
    shop.git("branch", "-D", "topic")
    (tmp_path / "repos/acme__shop.git").unlink()
    clone = tmp_path / "mine"
    shop.git("clone", "--quiet", "--no-local", shop.path, clone)
    before = sorted(clone.rglob("*"))
    assert len(mine("comment2context", "--source", "github", "--name", "acme/shop", repo=clone).kept) == 1
    assert sorted(clone.rglob("*")) == before


def test_a_rebased_branch_is_followed_commit_by_commit(shop, github, mine):
    reviewed = open_pull(shop)
    github.add_comment(shop, ASK, "shop/shipping.py")
    shop.git("switch", "main")
    shop.append("Upstream", UPSTREAM)
    shop.git("switch", "-C", "topic")
    shop.git("cherry-pick", reviewed)
    answer = shop.append("Answer", ANSWER)
    shop.append("Later", {"shop/prices.py": "\nLATER = customs_fee()\n"})
    land(shop, github)
    [row] = mine("comment2context", "--source", "github").kept
    assert row["metadata"]["evidence"]["answer_commit"] == answer


def test_a_generated_file_is_left_out_of_every_task(shop, github, mine):
    shop.commit("Generate a test", {"tests/test_basket.py": "# Code generated by fees. DO NOT EDIT.\n"})
    open_pull(shop)
    shop.append(
        "Cover", CUSTOMS_TEST | {"tests/test_basket.py": "\ndef test_fee():\n    assert customs_fee()\n"}
    )
    land(shop, github)
    [row] = mine("code2test", "--source", "github").kept
    assert row["gold"]["related_tests"] == ["tests/test_shipping.py"]


@pytest.mark.parametrize("broken", ["/actions/jobs/900/logs", "/actions/runs/901/jobs"])
def test_what_always_breaks_down_costs_its_own_failure_and_is_asked_for_again(
    shop, github, logs, traces, broken
):
    for title in ("Charge a customs fee on parcels", "Insure each letter that is sent by night"):
        red_then_green(shop, github, f"{logs.url}/")
        land(shop, github, title=title)
    github.intercept = lambda call: call.path.endswith(broken) and Reply(b"", 502)
    mined = traces()
    assert ([row["metadata"]["pr"] for row in mined.traces], "never_green" in mined.reasons) == ([2], False)
    github.intercept = lambda call: None
    assert 1 in [row["metadata"]["pr"] for row in traces().traces]


@pytest.mark.parametrize(
    ("how", "subject", "kept"), [("rebase", "", 0), ("squash", "", 0), ("squash", "Fee (#1)", 1)]
)
def test_without_its_head_a_rebase_is_not_taken_for_its_last_commit(shop, github, mine, how, subject, kept):
    open_pull(shop)
    shop.append("Cover the fee", CUSTOMS_TEST)
    land(shop, github, how)
    if subject:
        shop.git("commit", "--amend", "--message", subject)
    github.pulls[0] |= {"head": {"sha": "e" * 40}, "merge_commit_sha": shop.head}
    mined = mine("code2test", "--source", "github")
    assert (len(mined.kept), mined.reasons) == (kept, [] if kept else ["commits_gone"])


@pytest.mark.parametrize("how", ["--no-ff", "--ff-only"])
def test_a_pull_request_at_the_bottom_of_a_stack_is_not_given_the_change_above_it(shop, github, mine, how):
    base = shop.head
    open_pull(shop)
    head = shop.append("Cover the fee", CUSTOMS_TEST)
    shop.append("Built on it", ANSWER | {"tests/test_basket.py": "\ndef test_extra():\n    assert EXTRA\n"})
    shop.git("switch", "main")
    shop.git("merge", how, "--no-edit", "topic")
    github.add_pull(shop, "Charge a customs fee on parcels sent abroad", head, shop.head, base)
    [row] = mine("code2test", "--source", "github").kept
    assert (row["base_commit"], row["gold"]["fix_commit"]) == (base, head)


def test_a_fast_forward_is_not_taken_for_someone_elses_merge_of_it(shop, github, mine):
    base = shop.head
    open_pull(shop)
    head = shop.append("Cover the fee", CUSTOMS_TEST)
    shop.git("switch", "-C", "main", base)
    shop.append("Another branch", ANSWER)
    shop.merge("topic", "Merge main into it")
    github.add_pull(shop, "Charge a customs fee on parcels sent abroad", head, head, base)
    [row] = mine("code2test", "--source", "github").kept
    assert (row["base_commit"], row["gold"]["fix_commit"]) == (base, head)
