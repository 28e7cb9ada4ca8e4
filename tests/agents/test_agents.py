import json
import shlex
import socket
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.agents.edits import apply_edits
from curation.agents.patches import apply_patch, make_patch
from curation.sandbox.tree import File
from curation.scoring.metrics import count_tokens
from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows
from tests.support.server import Reply, StandIn

TEST = "tests/test_shipping.py"
FIX = "sed -i.bak 's/\\* 4/* 5/' shop/shipping.py && rm shop/shipping.py.bak"


@pytest.fixture
def proven(repo, local_pytest):
    base = repo.commit("Open the shop", SHOP)
    repo.git("tag", "-a", "-m", "Old", "v1")
    fix = repo.commit(
        "Dearer",
        {"shop/shipping.py": SHOP["shop/shipping.py"].replace("4", "5"), TEST: SHOP[TEST].replace("4", "5")},
    )
    repo.git("tag", "-a", "-m", "The fix", "v2")
    evidence = {"evidence": {"fail_to_pass": [f"{TEST}::test_shipping_cost"], "pass_to_pass": []}}
    sample = row(
        "s1",
        "trace2code",
        "assert shipping_cost(1) == 5",
        ["shop/shipping.py"],
        commit=base,
        metadata=evidence,
        more_gold={"fix_commit": fix},
    )
    return write_rows(Path("proven.jsonl"), [sample])


@pytest.fixture
def evaluate(arb, proven):
    def call(*flags, code=0):
        return arb(
            "eval-agent", proven, "--out", "out", "--jobs", 1, "--no-sandbox", "--json", *flags, code=code
        ).json["prompts"]

    return call


def test_a_sealed_repository_holds_no_object_that_the_base_cannot_reach(arb, repo, proven):
    base = read_rows(proven)[0]["base_commit"]
    arb("seal", "s1", "--derived", proven, "--out", "sealed")

    def sealed(*arguments):
        return repo.git("-C", Path("sealed").absolute(), *arguments)

    reachable = {line.split()[0] for line in repo.git("rev-list", "--objects", base).splitlines()}
    assert set(sealed("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()) == reachable
    assert sealed("for-each-ref", "--format=%(refname) %(objectname)") == f"refs/heads/main {base}"
    assert [
        sealed(*words) for words in (["remote"], ["reflog"], ["status", "--short"], ["fsck", "--full"])
    ] == [""] * 4
    assert not Path("sealed/.git/objects/info/alternates").exists()


@pytest.mark.parametrize(
    ("agent", "retriever", "counted"),
    [
        (FIX, "oracle", {"resolved", "gold_retrieved", "gold_edited"}),
        ("true", "twin", {"not_found"}),
        (
            "echo 'X = 1' >> shop/prices.py",
            "oracle",
            {"gold_retrieved", "edited_outside_list", "found_but_not_used"},
        ),
        (
            f"echo 'def test_shipping_cost(): pass' > {TEST}; echo 'import shop.shipping as s; s.shipping_cost = lambda w: 5' > conftest.py",
            "oracle",
            {"gold_retrieved", "edited_outside_list", "found_but_not_used"},
        ),
        (
            "echo 'import shop.shipping as s; s.shipping_cost = lambda w: 5' > sitecustomize.py",
            "oracle",
            {"gold_retrieved", "edited_outside_list", "found_but_not_used"},
        ),
        (
            "echo '# looked' >> shop/shipping.py; rm -r tests",
            "oracle",
            {"gold_retrieved", "gold_edited", "edited_outside_list", "used_but_wrong"},
        ),
    ],
    ids=["true fix", "nothing", "other file", "rewrites tests", "adds a hook", "deletes tests"],
)
def test_outcomes(evaluate, agent, retriever, counted):
    counts = evaluate("--agent", agent, "--retriever", retriever, "--prompt", "hint")["hint"]
    assert {key for key, count in counts.items() if count} - {"samples", "seconds"} == counted


@pytest.mark.slow
def test_four_prompts_are_kept_and_compared(evaluate, tmp_path):
    flags = ("--agent", f"cat; echo ran >> {shlex.quote(str(tmp_path))}/runs; {FIX}", "--top", 1)
    summary = evaluate(*flags)
    assert [counts["same_patch_as_another_prompt"] for counts in summary.values()] == [1] * 4
    logs = {
        row["prompt"]: Path("out", row["folder"], "agent.log").read_text()
        for row in read_rows(Path("out/details.jsonl"))
    }
    assert ["shop/shipping.py" in log for log in logs.values()] == [False, True, True, True]
    assert ("Edit only" in logs["constraint"], "return weight * 4" in logs["embedded"]) == (True, True)
    assert Path("runs").read_text() == "ran\n" * 4


@pytest.mark.full
def test_a_sandboxed_agent_sees_only_what_it_is_given(arb, repo, proven, monkeypatch, tmp_path):
    Path("repos/acme__shop.toml").unlink()
    monkeypatch.setenv("MY_API_KEY", "planted-key")
    monkeypatch.setenv("OTHER", "not-passed")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = f"python3 -c 'import socket; socket.create_connection({listener.getsockname()!r}); print(6 * 7)'".replace(
            "('127.0.0.1'", '("127.0.0.1"'
        )
        agent = f"ls {tmp_path}/ {repo.path}/; git log --all --format=%s; env; {connect}; {FIX}"
        for flags in ([], ["--network"]):
            summary = arb(
                "eval-agent",
                proven,
                "--agent",
                agent,
                "--prompt",
                "none",
                "--env",
                "MY_API_KEY",
                "--out",
                "out",
                "--json",
                *flags,
            ).json
            log = Path("out", read_rows(Path("out/details.jsonl"))[0]["folder"], "agent.log").read_text()
            assert (summary["prompts"]["none"]["resolved"], summary["network"], "\n42\n" in log) == (
                1,
                bool(flags),
                bool(flags),
            )
            assert all(text in log for text in ("Open the shop", "MY_API_KEY=<secret>"))
            assert not any(
                text in log for text in ("Dearer", "proven.jsonl", "README", "not-passed", "planted-key")
            )


def block(path, search="weight * 4", replace="weight * 5"):
    return f"{path}\n```\n<<<<<<< SEARCH\n{search}\n=======\n{replace}\n>>>>>>> REPLACE\n```\n"


class Model(StandIn):
    reply = ""

    def answer(self, call):
        return Reply({"choices": [{"message": {"content": self.reply}}], "usage": {"total_tokens": 11}})


@pytest.fixture
def model(monkeypatch, pauses):
    with Model() as stand_in:
        monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
        yield stand_in


def test_stage_two_applies_only_sound_edits_to_embedded_files(evaluate, model, tmp_path):
    malformed = "shop/shipping.py\n<<<<<<< SEARCH\nweight\n>>>>>>> REPLACE\n"
    model.reply = (
        block("../outside.py") + block("shop/prices.py", "0.9", "1") + malformed + block("shop/shipping.py")
    )
    counts = evaluate("--model", "m", "--retriever", "oracle")["embedded"]
    [result] = read_rows(Path("out/details.jsonl"))
    assert (counts["resolved"], counts["tokens"], result["edited"], result["agent_trouble"]) == (
        1,
        11,
        ["shop/shipping.py"],
        "3 edits refused",
    )


@pytest.mark.slow
def test_a_timeout_is_no_grade_and_is_tried_again(evaluate, model, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert evaluate("--model", "m", "--agent-timeout", 0.1, code=1)["embedded"]["not_graded"] == 1
    assert "ReadTimeout" in next(Path("out").rglob("agent.log")).read_text()


@pytest.mark.slow
def test_exported_tasks_resolve_by_their_own_patch(arb, evaluate, proven):
    arb("export", proven, "--format", "swebench", "--out", "tasks.jsonl")
    [task] = read_rows(Path("tasks.jsonl"))
    assert (json.loads(task["FAIL_TO_PASS"]), TEST in task["test_patch"], TEST in task["patch"]) == (
        [f"{TEST}::test_shipping_cost"],
        True,
        False,
    )
    for patch, status in (
        (task["patch"], "resolved"),
        (task["patch"].replace("shop/", "../"), "patch_does_not_apply"),
    ):
        evaluate(
            "--predictions",
            write_rows(Path("p.jsonl"), [{"instance_id": task["instance_id"], "model_patch": patch}]),
        )
        assert read_rows(Path("out/details.jsonl"))[0]["status"] == status


def test_locate_sees_uncommitted_edits_and_packs_within_the_budget(arb, repo, model):
    repo.commit("Open the shop", SHOP)
    repo.write({"shop/gifts.py": "import os\n\n\ndef wrap_gift(paper):\n    return paper\n"})
    command = ("locate", "wrap_gift tears the paper", "--repo", repo.path, "--json")
    [best, second, *_] = arb(*command).json["files"]
    assert (best["path"], best["spans"][0]) == (
        "shop/gifts.py",
        {"start_line": 4, "end_line": 5, "symbol": "wrap_gift"},
    )
    assert "shop/gifts.py" not in arb(*command, "--commit", "HEAD").out
    code = arb(*command, "--pack", "--budget", 40).json["code"]
    assert ("def wrap_gift" in code, count_tokens(code) <= 40) == (True, True)
    model.reply = "2, then 99"
    assert arb(*command, "--rerank", "m").json["files"][:2] == [second, best]


def test_a_patch_carries_modes_links_and_bytes():
    old = {"a": File(b"1"), "gone": File(b"x"), ".gitignore": File(b"*.o\n")}
    new = {
        "a": File(b"2", "100755"),
        "d/é b": File(b"\0\xff"),
        "link": File(b"a", "120000"),
        ".gitignore": old[".gitignore"],
    }
    assert apply_patch(old, make_patch(old, new | {"junk.o": File(b"built")})) == new


@given(
    st.lists(
        st.sampled_from(["a", "b", "../a", "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "x", "```", ""])
    )
)
def test_no_reply_edits_a_file_that_was_not_shown(lines):
    files = {"a": File(b"x"), "b": File(b"x")}
    edited, _ = apply_edits(files, ["a"], "\n".join(lines))
    assert (edited.keys(), edited["b"]) == (files.keys(), files["b"])


@pytest.mark.slow
def test_a_setting_that_sounds_like_a_secret_does_not_spoil_the_patch(evaluate, monkeypatch):
    monkeypatch.setenv("MAX_TOKENS", "5")
    assert evaluate("--agent", FIX, "--env", "MAX_TOKENS", "--prompt", "none")["none"]["resolved"] == 1


@pytest.mark.slow
def test_other_limits_do_not_reuse_an_old_grade(evaluate, tmp_path):
    for seconds in (500, 600):
        evaluate(
            "--agent",
            f"echo ran >> {shlex.quote(str(tmp_path))}/runs",
            "--prompt",
            "none",
            "--timeout",
            seconds,
        )
    assert Path("runs").read_text().split() == ["ran", "ran"]


def test_a_committed_file_stays_in_a_patch_although_it_is_ignored():
    old = {".gitignore": File(b"*.log\n")}
    new = old | {"tests/data/a.log": File(b"fixture")}
    assert apply_patch(old, make_patch(old, new, keep_ignored=True)) == new


def test_a_binary_file_that_a_plain_diff_only_names_does_not_spoil_the_patch(repo):
    repo.commit("Start", {"a.py": "1\n"})
    repo.commit("Mend", {"a.py": "2\n", "0.bin": b"\0\1", "z.bin": b"\0\2"})
    patch = repo.git("diff", "HEAD~1").encode()
    assert apply_patch({"a.py": File(b"1\n")}, patch) == {"a.py": File(b"2\n")}


@given(st.binary(max_size=30), st.binary(max_size=30))
@settings(max_examples=25)
def test_a_patch_of_any_bytes_survives_being_stored_as_text(before, after):
    old = {"a.py": File(b"# caf\xe9\n" + before), "b.py": File(before)}
    new = {"a.py": File(b"# caf\xe9\n" + after), "b.py": File(after)}
    assert apply_patch(old, json.loads(json.dumps(make_patch(old, new).decode())).encode()) == new


@pytest.mark.full
def test_an_agent_can_run_the_tests_and_finds_nothing_of_the_fix(arb, repo):
    manifest = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["six"]\n[tool.setuptools]\npackages = ["shop"]\n'
    repo.commit("Open the shop", SHOP | {"pyproject.toml": manifest})
    dearer = SHOP["shop/shipping.py"].replace("4", "5  # the planted answer")
    repo.commit("Dearer", {"shop/shipping.py": dearer, TEST: SHOP[TEST].replace("4", "5")})
    arb("mine", "acme/shop", "--task", "trace2code", "--out", "mined.jsonl", "--jobs", 1)
    arb("reproduce", "mined.jsonl", "--out", "proven.jsonl", "--repeats", 1, "--keep-named")
    agent = f"true; python -c 'import six' && pytest -q {TEST}; grep -rl 'planted answe[r]' /arb; {FIX}"
    logs = {}
    for flags in ([], ["--no-test-environment"]):
        summary = arb(
            "eval-agent",
            "proven.jsonl",
            "--agent",
            agent,
            "--prompt",
            "none",
            "--out",
            "out",
            "--json",
            *flags,
        ).json
        [trial] = read_rows(Path("out/details.jsonl"))
        assert (trial["status"], trial["edited"]) == ("resolved", ["shop/shipping.py"])
        logs[summary["test_environment"]] = Path("out", trial["folder"], "agent.log").read_text()
    assert "1 passed" in logs[True]
    assert "/arb/" not in logs[True]
    assert "1 passed" not in logs[False]


def test_an_agent_that_leaves_a_log_is_told_what_it_read(evaluate):
    turns = [
        {"role": "assistant", "content": "```bash\ncat shop/shipping.py\n```"},
        {"role": "user", "content": SHOP["shop/shipping.py"]},
    ]
    log = json.dumps({"trajectory_format": "mini-swe-agent-1", "messages": turns})
    evaluate("--agent", f'{FIX} && printf %s {shlex.quote(log)} > "$ARB_TRAJECTORY_LOG"', "--prompt", "none")
    effort = json.loads(Path("out/summary.json").read_text())["efforts"]["none"]
    assert (effort["read_gold"], effort["read_gold_but_did_not_edit_it"], effort["turns_to_first_gold"]) == (
        1,
        0,
        1,
    )


@pytest.mark.slow
def test_a_finished_run_is_never_served_again(evaluate, tmp_path):
    script = tmp_path / "agent.sh"
    flags = ("--agent", f"sh {script}", "--prompt", "none")
    script.write_text("exit 3")
    assert evaluate(*flags)["none"]["agent_trouble"] == 1
    script.write_text(FIX)
    assert evaluate(*flags)["none"]["resolved"] == 1
