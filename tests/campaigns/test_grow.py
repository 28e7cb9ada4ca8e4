import json
import shlex
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from curation.campaigns.grow import scheduler
from curation.core.deadline import parse_duration
from curation.core.errors import UsageError
from curation.proving import prover
from tests.support.repos import RepoBuilder, feature_history
from tests.support.samples import read_rows, write_rows

FLAGS = ("--no-sandbox", "--repeats", "1", "--hunk-runs", "0", "-j", "1")
QUEUE = Path("work/v1_1/queue.jsonl")
TOPICS = {"north": ("coupon", "invoice", "parcel", "refund"), "south": ("voucher", "loyalty", "gift")}


@pytest.fixture
def builders(tmp_path):
    return {name: RepoBuilder(tmp_path / name) for name in TOPICS}


@pytest.fixture
def repos(tmp_path, local_pytest, builders):
    """Two repositories in which each change makes one failure. The first has more of them."""
    for name, topics in TOPICS.items():
        builder = builders[name]
        feature_history(builder, topics)
        (tmp_path / f"repos/acme__{name}.git").symlink_to(builder.path / ".git")
        (tmp_path / f"repos/acme__{name}.toml").symlink_to(tmp_path / "repos/acme__shop.toml")
    return ["acme/north", "acme/south"]


def recipe(text):
    Path("releases/v1_1").mkdir(parents=True)
    Path("releases/v1_1/release.toml").write_text(text)


def tried(status):
    return sum(lane["tried"] for lane in status["lanes"])


def judge(arb, rejected=()):
    """An audit of all that awaits one."""
    log = "work/v1_1/verdicts.jsonl"
    ids = [each["id"] for each in read_rows(QUEUE)]
    lines = [f"{id},{'noisy' if id in rejected else 'valid'}\n" for id in ids]
    Path("sheet.csv").write_text("sample_id,verdict\n" + "".join(lines))
    arb("audit", "import", QUEUE, "sheet.csv", "--log", log, "--auditor", "ada")


def test_from_a_list_of_repositories_to_a_release(arb, repos, rows):
    write_rows(Path("benchmark/v1/samples.jsonl"), rows[:1])
    recipe("[targets]\ntrace2code = 4\n\n[balance]\nmax_repo_share = { trace2code = 0.5 }\n")
    grow = ("grow", "v1.1", *FLAGS, "--margin", 0, "--json")
    first = arb(*grow, "acme/gone", *repos, "--parent", "v1").json
    assert (first["ending"], first["queued"], tried(first)) == ("met", 4, 4)
    assert Counter(each["repo"] for each in read_rows(QUEUE)) == {"acme/north": 2, "acme/south": 2}
    assert "No trace2code from acme/gone: cannot clone" in arb("grow", "v1.1", "--status").out

    # A rerun needs no arguments, and tops up what the audit rejects.
    rejected = [read_rows(QUEUE)[0]["id"]]
    judge(arb, rejected)
    second = arb(*grow).json
    assert (second["queued"], tried(second), second["targets"][0]["rejected"]) == (5, 5, 1)
    judge(arb, rejected)
    arb(*shlex.split(second["freeze"])[1:])
    arb("release", "v1.1", "-j", 1)
    assert len(read_rows(Path("benchmark/v1_1/samples.jsonl"))) == 5


@pytest.mark.slow
def test_a_killed_run_and_one_that_is_out_of_time_go_on_where_they_were(arb, repos):
    recipe("[targets]\ntrace2code = 3\n\n[[repos]]\nrepo = 'acme/north'\n")
    command = [sys.executable, "-m", "curation", "grow", "v1.1", *FLAGS, "--margin", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "proven" in line)
        process.send_signal(signal.SIGKILL)
    killed = json.loads(Path("work/v1_1/status.json").read_text())
    assert (killed["ending"], tried(killed)) == ("running", 1)

    assert arb(*command[3:], "--budget", "0.001s", "--json").json["ending"] == "out_of_time"
    finished = arb(*command[3:], "--json")
    assert (finished.json["queued"], finished.err.count("proven")) == (3, 2)


@pytest.mark.full
def test_it_runs_on_dask(arb, repos):
    from distributed import LocalCluster

    recipe("[targets]\ntrace2code = 2\n")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        grown = arb(
            "grow", "v1.1", *repos, *FLAGS[:-2], "--scheduler", cluster.scheduler_address, "--json"
        ).json
    assert grown["ending"] == "met"


def test_a_long_lived_branch_and_several_repositories_are_mined(arb, repos, tmp_path):
    for arguments in (("branch", "next"), ("reset", "--hard", "HEAD~1")):
        subprocess.run(["git", *arguments], cwd=tmp_path / "south", check=True)
    mine = ("mine", "--task", "code2test", "--out", "c.jsonl", "--json")
    assert arb(*mine, *repos).json["kept"] == 6
    assert arb(*mine, *repos, "--branch", "ne*").json["kept"] == 7
    assert "has no branch next" in arb(*mine, "acme/north", "--branch", "next", code=1).err


@pytest.mark.slow
def test_a_draft_proves_failures_and_keeps_to_a_folder(arb, repos, tmp_path):
    arb("draft", *repos, "--task", "trace2code", "--prove", "--no-sandbox", "--limit", 2, "-j", 1)
    assert {each["repo"] for each in read_rows(Path("benchmark/draft/samples.jsonl"))} == set(repos)
    refusal = arb("draft", tmp_path / "north/shop", "--task", "code2test", code=1).err
    assert "outside_folder (4)" in refusal


def test_lengths_of_time():
    assert [parse_duration(typed) for typed in ("2h", "1h30m", " 10 min")] == [7200, 5400, 600]
    with pytest.raises(UsageError, match="not a length of time"):
        parse_duration("10")


def test_mining_offline_clones_nothing(arb, repos, tmp_path):
    remotes = ("--remote-base", tmp_path.parent, f"{tmp_path.name}/north")
    mine = ("mine", *remotes, "--task", "code2test", "--out", "c.jsonl")
    assert "there is no clone" in arb(*mine, "--offline", code=1).err
    arb(*mine)
    arb(*mine, "--offline")


@pytest.mark.slow
def test_a_task_that_has_no_source_is_told_of_before_any_proof(arb, repos, tmp_path):
    recipe("[targets]\ncomment2context = 1\ntrace2code = 1\n")
    progress = arb("grow", "v1.1", tmp_path / "north", *FLAGS, "--margin", 0).err
    assert progress.index("is on neither") < progress.index("trace2code: 4 candidates")


@pytest.mark.slow
def test_a_candidate_that_runs_out_of_time_waits_and_is_not_dropped(arb, repos, monkeypatch):
    monkeypatch.setattr(scheduler, "probe_seconds", lambda *_: 0.001)
    recipe("[targets]\ntrace2code = 3\n")
    grown = arb("grow", "v1.1", "acme/south", *FLAGS, "--margin", 0, "--json")
    assert "postponed" in grown.err
    assert (grown.json["queued"], tried(grown.json), grown.json["lanes"][0]["main_reason"]) == (3, 3, None)


@pytest.mark.slow
def test_the_queue_is_there_while_it_runs(arb, repos, monkeypatch):
    queued_at_each_start = []
    really_prove = prover.prove

    def prove(job):
        queued_at_each_start.append(len(read_rows(QUEUE)))
        return really_prove(job)

    monkeypatch.setattr(prover, "prove", prove)
    recipe("[targets]\ntrace2code = 3\n")
    arb("grow", "v1.1", "acme/north", *FLAGS, "--margin", 0)
    assert queued_at_each_start == [0, 1, 2]


@pytest.mark.slow
def test_more_repeats_screen_what_was_queued_with_fewer(arb, repo, local_pytest, tmp_path):
    # The test passes without the fix too, from its third run on.
    runs = tmp_path / "runs"
    test = (
        "from pathlib import Path\nfrom shop.fee import RATE\n\n\ndef test_rate():\n"
        f"    runs = Path({str(runs)!r})\n    runs.write_text(runs.read_text() + 'x')\n"
        "    assert RATE == 7 or len(runs.read_text()) > 4\n"
    )
    repo.commit(
        "Start", {"shop/__init__.py": "", "shop/fee.py": "RATE = 5\n", "tests/test_price.py": "X = 1\n"}
    )
    repo.commit("Charge customers more", {"shop/fee.py": "RATE = 7\n", "tests/test_price.py": test})
    recipe("[targets]\ntrace2code = 1\n")
    grow = ("grow", "v1.1", "acme/shop", "--no-sandbox", "-j", 1, "--margin", 0, "--json")
    runs.write_text("")
    assert arb(*grow, "--repeats", 1).json["queued"] == 1
    runs.write_text("x")
    screened = arb(*grow, "--repeats", 4, code=1)
    assert (screened.json["queued"], screened.json["lanes"][0]["main_reason"]) == (0, "flaky")
    assert "leaves the queue" in screened.err


@pytest.mark.slow
def test_a_rerun_adds_its_repositories_and_remembers_the_log(arb, repos):
    recipe("[targets]\ncode2test = 50\n")
    arb("grow", "v1.1", repos[0], "acme/mistyped", "--log", "mine.jsonl", *FLAGS)
    status = arb("grow", "v1.1", repos[1], *FLAGS, "--json").json
    assert (status["repos"], status["log"], status["targets"][0]["usable"]) == (repos, "mine.jsonl", 7)
    assert "--log mine.jsonl" in arb("grow", "v1.1", "--status").out


def test_since_holds_for_the_recipes_repositories_too(arb, repos):
    recipe(f'[targets]\ncode2test = 50\n\n[[repos]]\nrepo = "{repos[0]}"\nsince = 2001-01-01\n')
    assert "no repository gave a sample" in arb("grow", "v1.1", "--since", "2099-01-01", *FLAGS, code=1).err


@pytest.mark.slow
def test_a_growth_goes_on_from_the_kept_copy_of_a_clone_that_has_moved(arb, repos, tmp_path):
    feature_history(RepoBuilder(tmp_path / "east"), TOPICS["south"])
    (tmp_path / "repos/local__east.toml").symlink_to(tmp_path / "repos/acme__shop.toml")
    recipe("[targets]\ntrace2code = 1\n")
    arb("grow", "v1_1", "./east", "--margin", 0, *FLAGS)
    (tmp_path / "east").rename(tmp_path / "elsewhere")
    Path("releases/v1_1/release.toml").write_text("[targets]\ntrace2code = 2\n")
    assert "its copy" in arb("grow", "v1_1", "--margin", 0, *FLAGS).err
    assert len(read_rows(QUEUE)) == 2


def with_an_idle_change(builders):
    """Adds to acme/south a code2test candidate whose test passes on the old code too."""
    new = {
        "shop/tfig.py": "\n\ndef gift_wrapping():\n    return 2\n",
        "tests/test_ift.py": "\n\ndef test_gift_wrapping():\n    pass\n",
    }
    builders["south"].append("Offer to wrap a present in coloured paper", new)


@pytest.mark.parametrize(
    ("demand", "tries", "proven", "queued"),
    [("preferred", 4, 3, 4), ("required", 4, 3, 3), ("skipped", 0, 0, 4)],
)
@pytest.mark.slow
def test_unproven_samples_fill_a_target_unless_the_recipe_requires_proofs(
    arb, repos, builders, demand, tries, proven, queued
):
    with_an_idle_change(builders)
    recipe(f'[targets]\ncode2test = 4\n\n[proof]\ncode2test = "{demand}"\n')
    for _ in range(2):
        status = arb("grow", "v1.1", "acme/south", *FLAGS, "--margin", 0, "--json").json
        assert (status["targets"][0]["proven"], status["queued"]) == (proven, queued)
        assert tried(status) in (tries, proven)
    reasons = [row["metadata"]["evidence"].get("unproven", {}).get("reason") for row in read_rows(QUEUE)]
    assert reasons.count("no_failure") == (demand == "preferred")


def test_a_retry_proves_what_was_queued_while_the_tests_could_not_run(arb, repos, tmp_path):
    settings = tmp_path / "repos/acme__shop.toml"
    working = settings.read_text()
    settings.write_text(working.replace("install = []", 'install = []\nbuild = ["false"]'))
    recipe("[targets]\ncode2test = 1\n")
    grow = ("grow", "v1.1", "acme/south", *FLAGS, "--margin", 0, "--json")
    assert [arb(*grow).json["targets"][0]["proven"], len(read_rows(QUEUE))] == [0, 1]
    settings.write_text(working)
    assert [arb(*grow, "--retry").json["targets"][0]["proven"], len(read_rows(QUEUE))] == [1, 1]


def test_one_changes_runs_serve_two_tasks_of_a_growth(arb, repos):
    recipe("[targets]\ncode2test = 1\ntrace2code = 1\n")
    arb("grow", "v1.1", "acme/south", *FLAGS, "--margin", 0)
    assert len({row["base_commit"] for row in read_rows(QUEUE)}) == 1
    journal = [json.dumps(line) for line in read_rows(Path("work/v1_1/journal.jsonl"))]
    assert sum('"runs": 0' in line for line in journal) == 1


@pytest.mark.slow
def test_a_draft_proves_the_task_that_it_is_asked_for(arb, repos, builders):
    with_an_idle_change(builders)
    arb("draft", "acme/south", "--task", "code2test", "--prove", *FLAGS)
    rows = read_rows(Path("benchmark/draft/samples.jsonl"))
    found = Counter((row["task_type"], row["metadata"]["evidence"]["source"]) for row in rows)
    assert found == {("code2test", "fail_to_pass"): 3, ("code2test", "same_change_tests"): 1}
