"""Outside tools through `arb eval`, a recipe and `arb add-run`."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.samples import read_rows, row, write_rows
from tests.support.tools import SEARCH, write_tool

COUNTING = """
import os, pathlib
calls = pathlib.Path(os.environ["HOME"], "calls")
calls.write_text(calls.read_text() + "." if calls.exists() else ".")
"""
SERVER = """
import json, os, time
from mcp.server import MCPServer

server = MCPServer("shop")

@server.tool()
def find(text: str, root: str) -> str:
    if "round_cents" in text:
        {on_cents}
    return json.dumps({{"hits": [{{"file": root + "/shop/prices.py", "from": 1, "to": 2}}]}})

server.run()
"""


@pytest.fixture
def evaluate(arb, workspace):
    def call(spec, *flags, sandbox=False):
        where = ("--derived", workspace / "benchmark/v1", "--out", "out_summary.json")
        printed = arb("eval", spec, *where, *flags, *([] if sandbox else ["--no-sandbox"]))
        printed.summary = json.loads(Path("out_summary.json").read_text())
        printed.rows = {row["sample_id"]: row for row in read_rows(Path("out_details.jsonl"))}
        return printed

    return call


def test_a_command_is_scored_with_its_costs(evaluate):
    index = json.dumps(
        [sys.executable, "-c", "import sys; open(sys.argv[1] + '/i', 'w').write('x' * 99)", "{index}"]
    )
    run = evaluate(write_tool(settings=f"index = {index}"), "--protocol", "fair")
    assert run.rows["discount"]["top_files"][:2] == ["shop/basket.py", "shop/prices.py"]
    assert "shop/basket.py" not in run.rows["cents"]["top_files"]
    assert sum("index_seconds" in row["cost"] for row in run.rows.values()) == 3
    cost = run.summary["cost"]
    assert (cost["index_bytes"], cost["output_tokens_median"]) == (99, 30)
    assert 0 < cost["latency_median_seconds"] <= cost["latency_p95_seconds"]
    assert "A search takes" in run.out


def test_a_crash_costs_one_sample_and_keeps_its_log(evaluate, tmp_path):
    spec = write_tool(f"{COUNTING}\nassert calls.read_text() != '...', 'third time unlucky'\n{SEARCH}")
    run = evaluate(spec)
    [failed] = [row for row in run.rows.values() if row["status"] == "failed"]
    assert (run.summary["failed"], failed["metrics"]["MRR"]) == (1, 0)
    assert "third time unlucky" in run.out
    assert "Traceback" in (tmp_path / f"cache/search-logs/mine/{failed['sample_id']}.log").read_text()


@pytest.mark.parametrize(
    ("script", "settings", "cause"),
    [
        ("import time; time.sleep(600)", "timeout = 0.3", "no answer within 0.3 s"),
        ("for _ in range(1000): print('x' * 2**20)", "", "printed over 32 MB"),
        ("print('Please log in first.')", "", "named no file of the checkout"),
        ("print('shop/prices.py')", '[output]\nformat = "json"', "other than JSON"),
        ("print('shop/prices.py')", 'index = ["false"]', "while indexing, it ended with exit code 1"),
    ],
)
def test_a_hang_a_flood_and_nonsense_are_failures(arb, workspace, script, settings, cause):
    tool = write_tool(script, settings)
    refusal = arb("eval", tool, "v1", "--root", workspace, "--limit-samples", 1, "--no-sandbox", code=1).err
    assert cause in refusal.partition("failed on every sample")[2]


def test_finding_nothing_is_no_failure(evaluate):
    run = evaluate(write_tool("raise SystemExit(1)", "no_match_exit_code = 1"), "--limit-samples", 1)
    assert run.rows["ship"]["status"] == "abstained"


def test_the_query_is_one_argument_whatever_it_holds(evaluate, workspace, rows, tmp_path):
    text = "--help $(touch owned) `touch owned` {checkout} '; \"a\0b"
    rows[1]["query"]["failure_excerpt"] = text
    write_rows(workspace / "benchmark/v1/samples.jsonl", rows[1:2])
    evaluate(write_tool(f"import sys; open({str(tmp_path / 'seen')!r}, 'w').write(repr(sys.argv[1:]))"))
    assert Path("seen").read_text() == repr([text.removeprefix("--").replace("\0", "")])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            'search = ["sh", "-c", "grep -rl {query} ."]',
            "t.toml:2: search: a shell would run the query as code",
        ),
        ('search = ["grep", "{qeury}"]', "t.toml:2: search: {qeury} is not one of"),
        ('search = ["grep", "."]', "would never see the question"),
        ('search = "grep {query}"', "t.toml:2: search"),
        ('serach = ["grep", "{query}"]', "serach"),
        ("", "either `search` or `[mcp]`"),
    ],
)
def test_a_wrong_tool_file_is_refused_with_its_line(arb, workspace, settings, message):
    Path("t.toml").write_text(f'name = "t"\n{settings}\n')
    assert message in arb("eval", 'tool("t.toml")', workspace / "benchmark/v1", code=1).err


def test_a_program_that_is_not_installed_stops_the_run_at_once(arb, workspace):
    Path("t.toml").write_text('name = "t"\nsearch = ["no-such-search", "{query}"]\ninstall = "Buy it."\n')
    assert (
        "no-such-search is not installed\nBuy it."
        in arb("eval", 'tool("t.toml")', workspace / "benchmark/v1", code=2).err
    )


def mcp_tool(on_cents):
    Path("server.py").write_text(SERVER.format(on_cents=on_cents))
    Path("server.toml").write_text(
        f'name = "served"\n[mcp]\nserver = [{json.dumps(sys.executable)}, "server.py"]\ntool = "find"\nrestart = false\n'
        'arguments = { text = "{query}", root = "{checkout}" }\n'
        '[output]\nformat = "json"\nresults = "hits"\npath = "file"\nstart_line = "from"\nend_line = "to"\n'
    )
    return 'tool("server.toml")'


def test_an_mcp_server_is_scored_and_started_again_after_a_crash(evaluate):
    run = evaluate(mcp_tool("os._exit(3)"))
    assert {id: row["status"] for id, row in run.rows.items()} == {
        "ship": "ok",
        "discount": "ok",
        "cents": "failed",
        "customs": "ok",
    }
    assert run.rows["discount"]["metrics"]["MRR"] == 1


@pytest.mark.full
def test_a_hanging_mcp_server_in_the_sandbox_costs_one_sample(evaluate):
    run = evaluate(mcp_tool("time.sleep(600)"), "--timeout", 15, sandbox=True)
    assert [id for id, row in run.rows.items() if row["status"] == "failed"] == ["cents"]


@pytest.mark.full
def test_the_sandbox_hides_the_gold_the_network_and_git_settings(evaluate, workspace):
    script = f"""
import os, socket
assert not os.path.exists({str(workspace / "benchmark")!r})
assert [name for _, name in socket.if_nameindex()] == ["lo"]
assert not os.access(".git/config", os.W_OK)
print("shop/prices.py")
"""
    run = evaluate(write_tool(script, folder=workspace), sandbox=True)
    assert {row["status"] for row in run.rows.values()} == {"ok"}


@pytest.mark.full
def test_the_ripgrep_preset_finds_the_gold(evaluate):
    run = evaluate('tool("ripgrep")', "--protocol", "fair", sandbox=True)
    assert run.rows["ship"]["top_files"] == ["tests/test_shipping.py"]


def test_a_recipe_runs_a_tool_from_beside_itself(arb, workspace):
    write_tool(folder=workspace / "releases/v1")
    (workspace / "releases/v1/release.toml").write_text(
        "baselines = ['tool(\"mine.toml\", sandbox=False)', 'size']\n"
    )
    first = arb("release", "v1", "--root", workspace, "-j", 1, "--json").json
    assert "cost" in next(row for row in first["leaderboard"]["rows"] if row["model"] == "mine")
    health = json.loads((workspace / "reports/v1/health.json").read_text())
    assert [system["label"] for system in health["systems"]].count("size") == 1


def test_a_finished_run_joins_the_report_and_shows_what_it_covers(arb, workspace, evaluate):
    recipe = workspace / "releases/v1/release.toml"
    recipe.parent.mkdir(parents=True)
    recipe.write_text('# Ours.\nbaselines = ["bm25"]\n\n[publish]\ntitle = "Shop"\n')
    evaluate(write_tool(), "--limit-samples", 3)
    shown = arb("add-run", "v1", "out_summary.json", "--root", workspace, "-j", 1).out
    assert "mine covers only 3 of 4 samples" in shown
    assert "3 of 4" in (workspace / "reports/v1/model_leaderboard.md").read_text()
    evaluate(write_tool())
    assert "covers only" not in arb("add-run", "v1", "out_summary.json", "--root", workspace, "-j", 1).out
    written = recipe.read_text()
    assert written.startswith("# Ours.")
    assert written.count("[[runs]]") == 1

    evaluate(write_tool(), "--protocol", "fair")
    assert "protocol published" in arb("add-run", "v1", "out_summary.json", "--root", workspace, "-j", 1).out
    written = recipe.read_text()
    evaluate("bm25", "--protocol", "fair", "--name", "ours")
    assert "protocol fair" in arb("add-run", "v1", "out_summary.json", "--root", workspace, code=1).err
    assert recipe.read_text() == written


def test_a_plug_in_that_raises_or_hangs_loses_one_sample_and_gets_a_checkout(evaluate):
    Path("moody.py").write_text(
        "import time\n"
        "def rank(request):\n"
        "    if 'round_cents' in request.query.prose: raise KeyError('cents')\n"
        "    if 'apply_discount' in request.query.prose: time.sleep(600)\n"
        "    return [path.name for path in request.checkout().root.glob('*.md')]\n"
    )
    run = evaluate("moody:rank", "--timeout", 3)
    assert run.rows["cents"]["failure"] == "KeyError: 'cents'"
    assert "within 3 s" in run.rows["discount"]["failure"]
    assert run.rows["ship"]["top_files"] == ["README.md"]


def test_a_plug_in_may_answer_with_a_generator_and_a_numpy_confidence(arb, rows, monkeypatch):
    Path("lazy.py").write_text(
        "import numpy\nfrom curation import Ranking, Retriever\n\n"
        "class Lazy(Retriever):\n    def rank(self, request):\n"
        "        return Ranking(iter(request.candidates), confidence=numpy.float64(1))\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    # One commit, given whole and shortened.
    twice = [row("whole", commit=rows[0]["base_commit"]), row("short", commit=rows[0]["base_commit"][:10])]
    scored = arb("eval", "lazy:Lazy", write_rows(Path("c.jsonl"), twice), "--json").json
    assert scored["metrics"]["overall"]["Recall@20"] == 1


def test_the_candidate_filter_holds_for_a_plug_in_that_ignores_it(evaluate):
    Path("everything.py").write_text("def rank(request):\n    return sorted(request.snapshot.files)\n")
    run = evaluate("everything:rank", "--candidate-filter", "tests_only", "--limit-samples", 1)
    assert run.rows["ship"]["top_files"] == ["tests/test_basket.py", "tests/test_shipping.py"]
    assert run.summary["limit_samples"] == 1


@pytest.mark.parametrize(("source", "cause"), [("def (", "SyntaxError"), ("int('x')", "ValueError")])
def test_a_plug_in_that_cannot_be_imported_is_blamed_and_not_its_name(arb, workspace, source, cause):
    Path(f"has{cause}.py").write_text(source)
    assert f":rank: {cause}" in arb("eval", f"has{cause}:rank", "v1", "--root", workspace, code=2).err


def test_a_folder_is_refused_as_the_summary_before_anything_is_scored(arb, workspace):
    assert "is a folder" in arb("eval", "bm25", "v1", "--root", workspace, "--out", workspace, code=2).err


KEY = "correct horse/battery+staple"


def stored_text():
    return "".join(
        path.read_text() for kind in ("json", "jsonl", "log") for path in Path().rglob(f"*.{kind}")
    )


@pytest.mark.parametrize(
    "leak",
    [
        "sys.exit('429 for ?key=' + urllib.parse.quote_plus(key))",
        "sys.exit('x' * 190 + key)",
        "sys.exit('Basic ' + base64.b64encode(key.encode()).decode())",
        "print('logs/x.' + key)",
        "sys.exit('it was ghp_' + 'CANARY' * 6)",
        "print('logs/ghp_' + 'CANARY' * 6 + '.txt')",
    ],
)
def test_what_a_tool_prints_is_stored_without_its_key(evaluate, monkeypatch, leak):
    monkeypatch.setenv("LOGIN", KEY)
    script = f"import base64, os, sys, urllib.parse\nkey = os.environ['LOGIN']\nif 'round_cents' in sys.argv[1]: {leak}"
    run = evaluate(write_tool(f"{script}\nprint('shop/prices.py')", 'pass_env = ["LOGIN"]'))
    text = stored_text() + run.out + run.err
    assert "<secret>" in text
    assert not [word for word in ("correct", "battery", "Y29ycmVjdC", "CANARY") if word in text]


def test_a_plug_ins_error_is_stored_without_the_users_keys(evaluate, monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", KEY)
    monkeypatch.syspath_prepend(Path.cwd())
    Path("leaky.py").write_text(
        "import os\ndef search(request):\n"
        "    assert 'round_cents' not in request.query.text, os.environ['SEARCH_API_KEY']\n    return ['shop/prices.py']"
    )
    assert evaluate("leaky:search").rows["cents"]["failure"] == "AssertionError: <secret>"
    assert "battery" not in stored_text()


def test_an_mcp_server_that_never_ends_its_line_is_stopped(evaluate):
    flood = "[os.write(fd, b'x' * 2**20) for _ in range(99) for fd in range(1, 9) if os.path.exists(f'/dev/fd/{fd}') and is_reply(fd)]"
    is_reply = "import fcntl, stat\ndef is_reply(fd): return stat.S_ISFIFO(os.fstat(fd).st_mode) and fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_WRONLY\n"
    spec = mcp_tool(flood)
    Path("server.py").write_text(is_reply + Path("server.py").read_text())
    run = evaluate(spec)
    assert "printed over 32 MB" in run.rows["cents"]["failure"]
    assert run.summary["failed"] == 1
