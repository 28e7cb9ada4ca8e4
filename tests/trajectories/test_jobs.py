"""Whole folders of runs, as Harbor and the agents leave them."""

import json
from pathlib import Path

import pytest

from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows

GOLD = "shop/prices.py"
TEXT = SHOP[GOLD]
CAT = f"cat {GOLD}"
LONG = "acme__shop-0123456789abcdef01234567"


def step(tool, arguments, content, **more):
    calls = [{"function_name": tool, "arguments": arguments}]
    return {
        "source": "agent",
        "tool_calls": calls,
        "observation": {"results": [{"content": content, **more}]},
    }


def atif(*steps, agent="any", **more):
    return {"schema_version": "ATIF-v1.7", "agent": {"name": agent}, "steps": steps, **more}


READS = atif(step("bash", {"command": CAT}, TEXT))
LISTS = step("bash", {"command": "ls"}, "shop")
TRIAL = "acme__shop-s__Xy1/agent/trajectory.json"


@pytest.fixture
def scored(arb, repo):
    commit = repo.commit("Open", SHOP)
    samples = [
        row(name, "trace2code", name, [GOLD], commit=commit) for name in ("s", LONG.rpartition("-")[2])
    ]
    write_rows(Path("s.jsonl"), samples)

    def call(files, code=0):
        for name, content in files.items():
            path = Path("job", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        return arb("eval-trajectories", "job", "--derived", "s.jsonl", "--out", "a_summary.json", code=code)

    return call


def responses_api():
    reply = {"object": "response", "output": [], "extra": {"actions": [{"command": CAT}]}}
    result = {"type": "function_call_output", "output": json.dumps({"returncode": 0, "output": TEXT})}
    return {"trajectory_format": "mini-swe-agent-1.1", "messages": [reply, result]}


def in_a_message():
    reply = {
        "source": "agent",
        "message": f"```bash\n{CAT}\n```",
        "observation": {"results": [{"content": TEXT}]},
    }
    return atif(reply, agent="mini-swe-agent")


def delegating(**ref):
    return step("Task", {"prompt": "Look"}, "Done", subagent_trajectory_ref=[ref])


RUNS = {
    "Codex's wrapping": {
        TRIAL: atif(step("shell", {"command": CAT}, json.dumps({"output": TEXT, "metadata": {}})))
    },
    "commands in the message": {TRIAL: in_a_message()},
    "SWE-agent's actions": {
        TRIAL: atif(
            *(step("swe_agent_action", {"raw_action": act}, TEXT) for act in ("cd shop", "cat prices.py"))
        )
    },
    "the Responses API": {
        "acme__shop-s.json": responses_api(),
        "preds.json": {"acme__shop-s": {}},
        "notes.json": "// x",
    },
    "a subagent within": {
        TRIAL: atif(delegating(trajectory_id="a"), subagent_trajectories=[READS | {"trajectory_id": "a"}])
    },
    "a subagent beside": {
        "s/trajectory.json": atif(delegating(trajectory_path="/logs/sub.json")),
        "s/sub.json": READS,
    },
    "three files": {
        "s/trajectory.json": atif(LISTS, continued_trajectory_ref="a.json"),
        "s/a.json": atif(LISTS, continued_trajectory_ref="b.json"),
        "s/b.json": READS | {"continued_trajectory_ref": "a.json"},
    },
    "both forms in a trial": {
        TRIAL: READS,
        "acme__shop-s__Xy1/agent/mini-swe-agent.trajectory.json": responses_api(),
    },
    "a name that was cut": {
        f"{LONG[:32]}__Xy1/agent/trajectory.json": READS,
        f"{LONG[:32]}__Xy1/config.json": {"task": {"path": f"tasks/{LONG}/"}},
    },
}


@pytest.mark.parametrize("files", RUNS.values(), ids=RUNS)
def test_a_run_is_scored_once_and_whole(scored, files):
    summary = scored(files).json
    assert (summary["evaluated"], summary["skipped"]) == (1, {})
    assert summary["metrics"]["overall"]["final_file_recall"] == 1


BAD = {
    "torn": ('{"schema_version": "ATIF', "unreadable", "not valid JSON"),
    "a part is missing": (atif(LISTS, continued_trajectory_ref="gone.json"), "unreadable", "gone.json"),
    "unknown tools": (atif(step("frobnicate", {}, TEXT)), "not_understood", "none of the commands"),
    "unknown output": (
        atif(step("bash", {"command": CAT}, TEXT.encode().hex())),
        "not_understood",
        "their output",
    ),
    "no calls": (atif(in_a_message()["steps"][0]), "not_understood", "none of the commands"),
    "another format": ({"events": []}, "unreadable", "no format of a log"),
    "Claude Code": (
        {"type": "user", "sessionId": "1", "message": {}},
        "unreadable",
        "Claude Code\nHarbor converts",
    ),
    "Codex": ({"type": "session_meta", "payload": {}}, "unreadable", "Codex"),
    "OpenHands": ({"instance_id": "x", "history": []}, "unreadable", "OpenHands"),
}


@pytest.mark.parametrize(("log", "reason", "cause"), BAD.values(), ids=BAD)
def test_a_bad_log_is_named_and_costs_only_itself(scored, log, reason, cause):
    bad = {f"{LONG}.traj.json": log}
    assert cause in scored(bad, code=1).err
    told = scored({TRIAL: READS})
    assert (told.json["skipped"], told.json["metrics"]["overall"]["final_file_recall"]) == ({reason: 1}, 1)
    assert cause in told.err
    assert len(read_rows(Path("a_details.jsonl"))) == 1


@pytest.mark.parametrize(
    "only",
    [
        LISTS,
        {"source": "agent", "message": "I give up."},
        step("bash", {"command": CAT}, "No such file" + " " * 999),
    ],
)
def test_an_agent_that_read_nothing_scores_0_in_a_table(scored, monkeypatch, only):
    monkeypatch.setattr("curation.cli.trajectories.is_piped", lambda: False)
    [line] = [line for line in scored({TRIAL: atif(only)}).out.splitlines() if line.startswith("overall")]
    assert line.split()[1:4] == ["1", "0.000", "0.000"]
