"""Recorded answers of GitHub and real histories, from ARB_REPOS."""

import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from curation.repos.git import Repository
from tests.support.server import CUT, Reply, script

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("name", "backup", "barren"),
    [
        ("bitcoin/bips", "bitcoin-bips", {1817, 1953}),
        ("bitcoin-core/secp256k1", "bitcoin-core-secp256k1", {1816}),
    ],
)
def test_a_crawl_is_cheap_and_ends_the_same_through_faults_and_a_kill(
    github, mine, real_repo, name, backup, barren
):
    real_repo(name)
    github.replay(name, real_repo(f"bitcoin-data/github-metadata-backup-{backup}"))
    clean = mine("comment2context", "--source", "github", "--raw", "clean", repo=name)
    assert len(github.calls) / len(github.pulls) < 0.2
    assert barren <= {row.get("pr") for row in clean.dropped} - {row["metadata"]["pr"] for row in clean.kept}
    expected = Path("out.jsonl").read_bytes(), Path("out.dropped.jsonl").read_bytes()
    command = ["mine", name, "--task", "comment2context", "--source", "github", "--out", "out.jsonl"]
    process = subprocess.Popen([sys.executable, "-m", "curation", *command])
    github.intercept = lambda call: call.query.get("page") == "5" and process.kill()
    assert process.wait() == -signal.SIGKILL
    limited = Reply({"message": "secondary rate limit"}, 403)
    github.intercept = script(
        ("/pulls", limited), ("/comments", Reply({}, 429)), ("/comments", Reply(b"", 502))
    )
    mine("comment2context", "--source", "github", repo=name)
    assert (Path("out.jsonl").read_bytes(), Path("out.dropped.jsonl").read_bytes()) == expected


@pytest.mark.parametrize("name", ["bitcoin/bips", "bitcoin-core/secp256k1", "bitcoin-core/gui"])
def test_caps_and_pages_that_break_down_change_no_sample(arb, github, real_repo, monkeypatch, name):
    real_repo(name)
    backup = name.replace("/", "-")
    github.replay(name, real_repo(f"bitcoin-data/github-metadata-backup-{backup}"))
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    chance = random.Random(0)

    def mined(raw):
        arb("mine", name, "--task", "issue2code", "--source", "github", "--out", "a.jsonl", "--raw", raw)
        arb("mine", name, "--task", "comment2context", "--source", "github", "--out", "b.jsonl", "--raw", raw)
        arb("mine-no-gold", name, "--kind", "outside-cause", "--out", "c.jsonl", "--raw", raw)
        return {path.name: path.read_text() for path in Path().glob("[abc].*jsonl")}

    def fault(call):
        if (call.query.get("page"), call.query.get("per_page")) == ("2", "100"):
            return Reply(b"", 502)
        if call.path == "/graphql" and chance.random() < 0.3:
            return Reply({"errors": [{"message": "Something went wrong while executing your query."}]})
        return chance.random() < 0.05 and chance.choice([CUT, Reply({}, 429), Reply(b"", 503)])

    clean = mined("clean")
    assert clean["a.jsonl"]
    github.cap, github.intercept = -(-len(github.pulls) // 150) * 100, fault
    assert mined("faulty") == clean


def test_a_request_for_the_other_templates_is_linked_to_its_commit_and_not_to_the_merge(
    github, mine, real_repo
):
    vite = Repository.open(real_repo("vitejs/vite"))
    head = vite.resolve("refs/pull/22142/head")
    reviewed = vite.resolve("67c14b59a1")
    merged = vite.resolve("1ac46d64b8")
    path = "packages/create-vite/template-react-ts/src/App.tsx"
    moment = "2026-04-23T04:33:12Z"
    dates = {"created_at": moment, "updated_at": moment, "merged_at": moment}
    ends = {"head": {"sha": head}, "base": {"sha": vite.resolve(f"{merged}^")}, "merge_commit_sha": merged}
    github.name = "vitejs/vite"
    github.pulls = [
        {"id": 1, "number": 22142, "state": "closed", "title": "fix: button type", **dates, **ends}
    ]
    hunk = (
        "@@"
        + vite.text("show", "--format=", reviewed, "--", path).partition("@@")[2].partition('"button"')[0]
    )
    comment = {
        "id": 2,
        "body": "Would you apply the same change to the other templates?",
        "path": path,
        **dates,
    }
    github.comments = [
        comment | {"diff_hunk": hunk + '"button"', "original_commit_id": reviewed, "html_url": "/pull/22142#"}
    ]
    [dropped] = mine("comment2context", "--source", "github", repo="vitejs/vite").dropped
    assert dropped["reason"] == "too_many_gold"
    assert dropped["sample"]["metadata"]["evidence"]["answer_commit"].startswith("d047a4dc")
    answered = set(vite.text("show", "--format=", "--name-only", "d047a4dc").split())
    assert {entry["path"] for entry in dropped["sample"]["gold"]["must_context_files"]} <= answered
