import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.trajectories.agent_log import AgentLog, Turn
from curation.trajectories.replay import Tree, replay
from curation.trajectories.shell import effects_of
from curation.trajectories.shown_lines import shown_ranges
from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows

PRICES = "shop/prices.py"
TREE = Tree(SHOP.keys(), SHOP.get)
NUMBERED = "".join(f"{number}:{line}\n" for number, line in enumerate(SHOP[PRICES].split("\n")[:2], 1))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"cat {PRICES}", [("read", PRICES, 1, 6)]),
        (f"nl -ba {PRICES} | sed -n '5,6p'", [("read", PRICES, 5, 6)]),
        ("cd shop && sed -n '/def round/,$p' prices.py", [("read", PRICES, 5, 6)]),
        (f"bash -c 'head -n 1 \"{PRICES}\"'", [("read", PRICES, 1, 1)]),
        ("grep -n -A1 'def apply' $PWD/x shop/pri*.py 2>/dev/null", [("search", PRICES, 1, 2)]),
        ("grep -rn 'weight \\*' --include='*.py' .", [("search", "shop/shipping.py", 2, 2)]),
        (f"cat {PRICES}; grep -rn 'def apply' .", [("read", PRICES, 1, 6), ("search", PRICES, 1, 1)]),
        (f"grep -n 'def apply' {PRICES}", [("read", PRICES, 1, 1)]),
        (f"grep nothing {PRICES}", []),
        (f"cat {PRICES} | wc -l", []),
        (f"cat > new.py <<'END'\ncat {PRICES}\nEND", []),
        ("grep -rl apply_discount shop", []),
    ],
)
def test_the_lines_that_a_real_command_shows_are_found(repo, command, expected):
    repo.write(SHOP)
    output = subprocess.run(["bash", "-c", command], cwd=repo.path, capture_output=True, text=True).stdout
    replayed = replay(AgentLog(turns=[Turn(commands=[command], output=output)]), TREE)
    assert [(step.tool, step.path, step.start_line, step.end_line) for step in replayed.steps] == expected
    assert replayed.commands_not_understood == 0


@pytest.mark.parametrize("checkout", ["/usr/src/app", "/testbed"])
def test_a_shell_that_lives_on_keeps_its_folder(checkout):
    turns = [
        Turn(commands=[f"cd {checkout}/shop"], output="", keeps_folder=True),
        Turn(commands=["cat -n prices.py"], output=NUMBERED, keeps_folder=True),
        Turn(
            commands=["apply_patch <<'END'\n*** Update File: shipping.py\nEND"], output="", keeps_folder=True
        ),
    ]
    replayed = replay(AgentLog(turns=turns), TREE)
    assert ([step.path for step in replayed.steps], replayed.edited) == ([PRICES], {"shop/shipping.py"})


def test_lines_keep_the_base_commits_numbers_after_an_edit():
    assert shown_ranges(["    41\tdef round_cents(amount):", "    42\t    changed()"], SHOP[PRICES]) == [
        (5, 5)
    ]


@given(st.text(alphabet="cat sed-i'\"|&;<>()$\n./\\", max_size=40))
def test_any_text_is_a_command_or_is_counted(text):
    assert all(isinstance(path, str) for path in effects_of(text).printed)


def mini_swe_agent():
    def reply(command):
        usage = {"response": {"usage": {"total_tokens": 100}}}
        return {"role": "assistant", "content": f"THOUGHT: Look.\n\n```bash\n{command}\n```", "extra": usage}

    def result(text):
        return {"role": "user", "content": f"<returncode>0</returncode>\n<output>\n{text}</output>"}

    messages = [
        result("The task"),
        reply("frobnicate"),
        result(""),
        reply(f"cat -n /testbed/{PRICES}"),
        result(NUMBERED),
    ]
    return {"trajectory_format": "mini-swe-agent-1", "instance_id": "acme__shop-7", "messages": messages}


def swe_agent():
    state = json.dumps({"working_dir": "/acme__shop"})
    steps = [
        {"action": "frobnicate", "observation": "", "state": state},
        {
            "action": "open prices.py",
            "observation": f"[File: /acme__shop/{PRICES} (6 lines total)]\n{NUMBERED}",
        },
    ]
    return {"environment": "main", "trajectory": steps, "info": {}}


def atif():
    def step(name, arguments, content):
        return {
            "source": "agent",
            "tool_calls": [{"tool_call_id": "1", "function_name": name, "arguments": arguments}],
            "observation": {"results": [{"content": [{"type": "text", "text": content}]}]},
            "metrics": {"prompt_tokens": 90, "completion_tokens": 10},
        }

    read = step("Read", {"file_path": f"/app/{PRICES}"}, NUMBERED.replace("1:", "1→").replace("2:", "2→"))
    return {"schema_version": "ATIF-v1.6", "steps": [{"source": "user"}, step("Frobnicate", {}, ""), read]}


@pytest.mark.parametrize(
    ("name", "log", "billed"),
    [
        ("any.traj.json", mini_swe_agent(), 200),
        ("acme__shop-7.traj", swe_agent(), None),
        ("acme__shop-7__Xy1/agent/trajectory.json", atif(), 200),
    ],
)
def test_each_agents_log_gives_the_same_figures(arb, repo, name, log, billed):
    known_as = {"evidence": {"instance_id": "acme__shop-7"}}
    sample = row("s", "trace2code", "Wrong", [PRICES], commit=repo.commit("Open", SHOP), metadata=known_as)
    write_rows(Path("runs", name), [log])
    write_rows(Path("runs/all_preds.jsonl"), [{"instance_id": "acme__shop-7", "model_patch": ""}])
    arb(
        "eval-trajectories",
        "runs",
        "--derived",
        write_rows(Path("s.jsonl"), [sample]),
        "--out",
        "a_summary.json",
    )
    [result] = read_rows(Path("a_details.jsonl"))
    effort = result["effort"]
    assert [(step["path"], step["start_line"], step["end_line"]) for step in result["steps"]] == [
        (PRICES, 1, 2)
    ]
    assert (effort["turns_to_first_gold"], effort["billed_tokens_to_first_gold"]) == (2, billed)
    assert (effort["commands"], effort["commands_not_understood"]) == (2, 1)
    assert (effort["gold_read_but_not_edited"], result["metrics"]["utilized_file_recall"]) == ([PRICES], 0)
