"""The right tests are run, and a test that gave no result neither passed nor failed."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.checks.leaks import mentions_module
from curation.proving import prover
from curation.repos.diffs import changed_files, hunks_between
from curation.repos.inline_tests import split_hunks, with_inline_tests
from curation.sandbox.tree import File, with_hunks
from tests.support.samples import read_rows

pytestmark = pytest.mark.slow

BEFORE = {"shop/__init__.py": "", "shop/cart.py": "SAFE = False\n", "shop/tax.py": "RATE = 5\n"}
AFTER = {"shop/cart.py": "SAFE = True\n", "shop/tax.py": "RATE = 10\n"}
IMPORTS = "import os\nfrom shop import cart, tax\n"


def names(row, kind):
    return [test.rpartition("::")[2] for test in row["metadata"]["evidence"][kind]]


def prove(repo, reproduce, before, after, *flags):
    repo.commit("Start", before)
    repo.commit("Mend it", after)
    done = reproduce("--keep-named", *flags)
    assert [(row["reason"], row["detail"]) for row in done.dropped] == []
    return done.kept[0]


@pytest.fixture
def with_pytest(repo, reproduce, local_pytest):
    return lambda before, after: prove(repo, reproduce, BEFORE | before, after, "--no-sandbox")


def test_the_tests_after_one_that_kills_the_interpreter_are_still_run(with_pytest, exported):
    tests = "def test_dies():\n    cart.SAFE or os._exit(3)\ndef test_tax():\n    assert tax.RATE == 10\ndef test_steady(): pass\n"
    row = with_pytest({}, AFTER | {"tests/test_all.py": IMPORTS + tests})
    assert names(row, "fail_to_pass") == ["test_dies", "test_tax"]
    assert exported("--no-sandbox") == (["test_dies", "test_tax"], ["test_steady"])
    assert row["gold"]["root_cause_files"] == ["shop/cart.py", "shop/tax.py"]


def test_a_test_that_is_skipped_without_the_fix_did_not_fail(repo, reproduce, local_pytest):
    repo.commit("Start", BEFORE)
    test = "import pytest\n@pytest.mark.skipif(not cart.SAFE, reason='old')\ndef test_new(): pass\n"
    repo.commit("Mend it", AFTER | {"tests/test_all.py": IMPORTS + test})
    assert reproduce("--no-sandbox").reasons == ["no_failure"]


def test_a_file_that_does_not_load_fails_only_its_own_tests(with_pytest):
    files = {
        "tests/test_new.py": "from shop.tax import EXEMPT\ndef test_exempt(): pass\n",
        "tests/test_old.py": IMPORTS + "def test_steady(): pass\n",
        "shop/tax.py": "EXEMPT = ()\n",
    }
    row = with_pytest({}, files)
    assert names(row, "fail_to_pass") == ["test_exempt"]


def test_one_chance_failure_while_files_are_taken_out_adds_no_gold(with_pytest):
    tests = """
def test_safe():
    assert cart.SAFE
def test_moody():
    mark = os.environ["ARB_BUILD"] + "/mark"
    if cart.SAFE and tax.RATE == 5 and not os.path.exists(mark):
        open(mark, "w").close()
        assert not "lucky"
"""
    row = with_pytest({}, AFTER | {"tests/test_all.py": IMPORTS + tests})
    assert (row["gold"]["root_cause_files"], names(row, "flaky")) == (["shop/cart.py"], ["test_moody"])


def test_one_chance_timeout_while_files_are_taken_out_adds_no_gold(repo, reproduce, local_pytest):
    tests = """
def test_safe():
    mark = os.environ["ARB_BUILD"] + "/mark"
    if cart.SAFE and tax.RATE == 5 and not os.path.exists(mark):
        open(mark, "w").close()
        __import__("time").sleep(600)
    assert cart.SAFE
"""
    after = AFTER | {"tests/test_all.py": IMPORTS + tests}
    row = prove(repo, reproduce, BEFORE, after, "--no-sandbox", "--timeout", 5)
    assert row["gold"]["root_cause_files"] == ["shop/cart.py"]


def test_pytest_is_asked_which_files_are_tests(with_pytest):
    before = {"pytest.ini": "[pytest]\npython_files = testing/checks/*.py\n", "setup.py": ""}
    files = {
        "testing/checks/taxes.py": IMPORTS + "def test_tax():\n    assert tax.RATE == 10\n",
        "testing/data.py": "1 / 0\n",
    }
    row = with_pytest(before, AFTER | files)
    assert row["metadata"]["evidence"]["fail_to_pass"] == ["testing/checks/taxes.py::test_tax"]


def test_a_change_to_data_alone_runs_the_cases_that_read_it(with_pytest):
    test = """import pytest
@pytest.mark.parametrize("name", ["books", "food"])
def test_rate(name):
    assert open(os.path.join("tests", "expected", name + ".txt")).read() in ("any", str(tax.RATE))
"""
    before = {
        "setup.py": "",
        "tests/test_rates.py": IMPORTS + test,
        "tests/test_other.py": "def test_other(): pass\n",
    }
    before |= {"tests/expected/books.txt": "5", "tests/expected/food.txt": "any"}
    row = with_pytest(before, AFTER | {"tests/expected/books.txt": "10"})
    assert names(row, "fail_to_pass") == ["test_rate[books]"]
    [source] = row["query_context"]["failing_tests"]
    assert source["text"] == test.partition("\n")[2].rstrip()


def test_an_interrupted_run_writes_what_it_has_proven_and_a_rerun_goes_on(
    arb, repo, local_pytest, monkeypatch
):
    repo.commit("Start", BEFORE)
    repo.commit(
        "Raise it",
        {
            "shop/tax.py": "RATE = 6\n",
            "tests/test_a.py": IMPORTS + "def test_rate():\n    assert tax.RATE == 6\n",
        },
    )
    repo.commit(
        "Guard it",
        {
            "shop/cart.py": "SAFE = True\n",
            "tests/test_b.py": IMPORTS + "def test_guard():\n    assert cart.SAFE\n",
        },
    )
    arb("mine", "acme/shop", "--task", "trace2code", "--out", "mined.jsonl", "--jobs", 1)
    really_prove = prover.prove
    started = []

    def prove_until_interrupted(job):
        started.append(job.samples)
        if len(started) == 2:
            raise KeyboardInterrupt
        return really_prove(job)

    monkeypatch.setattr(prover, "prove", prove_until_interrupted)
    command = (
        "reproduce",
        "mined.jsonl",
        "--out",
        "proven.jsonl",
        "--no-sandbox",
        "--jobs",
        1,
        "--keep-named",
    )
    assert "[1/2] acme/shop" in arb(*command, code=130).err
    assert len(read_rows(Path("proven.jsonl"))) == 1
    assert [row["reason"] for row in read_rows(Path("proven.dropped.jsonl"))] == ["not_reproduced"]
    assert arb(*command, "--json").json["kept"] == 2, Path("proven.dropped.jsonl").read_text()
    assert len(started) == 3


def test_a_failure_names_its_first_cause_its_log_and_a_setting(repo, reproduce, local_pytest):
    repo.commit("Start", BEFORE)
    repo.commit("Mend it", AFTER | {"tests/test_all.py": "import leftpad\n"})
    [drop] = reproduce("--no-sandbox").dropped
    assert "No module named 'leftpad'" in drop["detail"]
    assert 'packages = ["leftpad"]' in drop["detail"]
    assert "tests/test_all.py" in Path(drop["detail"].rpartition("Log: ")[2]).read_text()


@pytest.mark.parametrize(
    ("trace", "path", "is_named"),
    [
        ("12: shop_core::parser::parser::Parser::parse", "shop_core/src/parser/parser.rs", True),
        ("12: shop_core::parser::lexer::Lexer::next", "shop_core/src/parser/parser.rs", False),
        ("12: shop::parser::Parser::parse", "src/parser.rs", True),
        ("12: shop::parser::Parser::parse", "src/parser/mod.rs", True),
        ("12: shop::parser::lexer::Lexer::next", "src/parser/mod.rs", False),
        ("E  <shop.cart.Basket object>", "src/shop/cart.py", True),
        ("E  <shop.carts.Basket object> in the cart", "src/shop/cart.py", False),
        ("but was: com.acme.shop.Cart@1", "core/src/main/java/com/acme/shop/Cart.java", True),
        ("Cannot find module '../src/cart'", "src/cart.ts", True),
        ("assert shop.total() == 3", "shop/__init__.py", False),
    ],
)
def test_a_module_path_names_its_file(trace, path, is_named):
    assert mentions_module(trace, path) is is_named


def rust(code, tests):
    functions = "".join(f"fn {name}() {{}}\n" for name in code)
    cases = "".join(f"    #[test]\n    fn checks_{name}() {{}}\n" for name in tests)
    return (functions + (f"\n#[cfg(test)]\nmod tests {{\n{cases}}}\n" if tests else "")).encode()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("ab", "x"), ("ac", "xy")),
        (("a", ""), ("ab", "x")),
        (("a", ""), ("b", "xy")),
        (("ab", "xy"), ("ab", "z")),
        (("ab", "x"), ("b", "")),
    ],
)
def test_the_test_hunks_alone_give_the_old_code_with_the_new_tests(repo, finder, old, new):
    pair = repo.commit("Old", {"a.rs": rust(*old)}), repo.commit("New", {"a.rs": rust(*new)})
    repository = finder.get("acme/shop")
    hunks = hunks_between(repository, *pair, changed_files(repository, [pair])[0])["a.rs"]
    split = split_hunks("a.rs", rust(*old), rust(*new), hunks)
    assert with_hunks(File(rust(*old)), File(rust(*new)), split.tests).data == rust(old[0], new[1])
    assert with_hunks(File(rust(*old)), File(rust(*new)), split.tests + split.code).data == rust(*new)


@given(*[st.text("abc", max_size=3)] * 4)
def test_a_patched_file_gets_the_samples_own_tests(code, tests, other_code, other_tests):
    restored = with_inline_tests("a.rs", rust(code, tests), rust(other_code, other_tests))
    assert restored.split() == rust(code, other_tests).split()


GO_TESTS = """package shop

import ("os"; "testing")

func TestExits(t *testing.T) { if !Safe { os.Exit(3) } }
func TestTable(t *testing.T) {
	t.Run("panics", func(t *testing.T) { if !Safe { panic("empty") } })
	t.Run("tax", func(t *testing.T) { if Rate != 10 { t.Error("rate") } })
}
func TestSteady(t *testing.T) {}
"""


@pytest.mark.full
def test_go_runs_the_tests_and_subtests_after_a_panic_or_an_exit(repo, reproduce, exported):
    before = {"go.mod": "module example.org/shop\n\ngo 1.20\n", "cart.go": "package shop\nvar Safe = false\n"}
    after = {"cart.go": "package shop\nvar Safe = true\n", "tax.go": "package shop\nvar Rate = 10\n"}
    row = prove(
        repo,
        reproduce,
        before | {"tax.go": "package shop\nvar Rate = 5\n"},
        after | {"all_test.go": GO_TESTS},
    )
    assert names(row, "fail_to_pass") == ["TestExits", "TestTable", "TestTable/panics", "TestTable/tax"]
    assert exported()[1] == ["TestSteady"]
    assert row["gold"]["root_cause_files"] == ["cart.go", "tax.go"]


CRATE = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[features]\nextra = []\n'
}
RUST_TESTS = """#![cfg(all(feature = "extra", own_flag))]
#[test] fn aborts() { if !shop::SAFE { std::process::abort() } }
#[test] fn prints() { std::process::Command::new("echo").arg("hi").status().unwrap(); assert!(shop::SAFE) }
#[test] fn steady() {}
"""


@pytest.mark.full
@pytest.mark.parametrize("threads", [1, 4])
def test_cargo_finds_a_module_of_a_target_and_runs_the_tests_after_an_abort(repo, reproduce, threads):
    config = f'[build]\nrustflags = ["--cfg", "own_flag"]\n[env]\nRUST_TEST_THREADS = "{threads}"\n'
    before = CRATE | {".cargo/config.toml": config, "src/lib.rs": "pub const SAFE: bool = false;\n"}
    before |= {
        "tests/all/main.rs": "mod cart;\nmod other;\n",
        "tests/all/cart.rs": "",
        "tests/all/other.rs": "#[test] fn other() {}\n",
    }
    row = prove(
        repo,
        reproduce,
        before,
        {"src/lib.rs": "pub const SAFE: bool = true;\n", "tests/all/cart.rs": RUST_TESTS},
    )
    assert names(row, "fail_to_pass") == ["aborts", "prints"]
    assert (
        row["query"]["command"]
        == "cargo test --features=extra --test=all -- --exact cart::aborts cart::prints"
    )


@pytest.mark.full
def test_tests_inside_a_rust_source_file_are_no_part_of_the_fix(repo, reproduce):
    def source(rate):
        return f"pub const RATE: i32 = {rate};\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn rate() {{ assert_eq!(super::RATE, {rate}) }}\n}}\n"

    row = prove(
        repo,
        reproduce,
        CRATE | {"src/lib.rs": "pub mod tax;\n", "src/tax.rs": source(5)},
        {"src/tax.rs": source(10)},
    )
    assert [(span["path"], span["start_line"]) for span in row["gold"]["gold_spans"]] == [("src/tax.rs", 1)]
    assert row["metadata"]["evidence"]["fail_to_pass"] == ["src/lib.rs::tax::tests::rate"]
    assert row["query_context"]["failing_tests"][0]["path"] == ""


@pytest.mark.full
@pytest.mark.parametrize("tool", ["jest", "mocha", "node"])
def test_javascript_tools_run_the_tests_after_one_that_kills_them(repo, reproduce, tool):
    manifest = {"scripts": {"test": "node --test"}} if tool == "node" else {"devDependencies": {tool: "*"}}
    tests = "const { it } = require('node:test')\n" if tool == "node" else ""
    tests += "it('dies', () => { require('../cart') || process.kill(process.pid, 'SIGKILL') })\nit('steady', () => {})\n"
    before = {"package.json": json.dumps(manifest), "cart.js": "module.exports = false\n"}
    row = prove(
        repo,
        reproduce,
        before,
        {"cart.js": "module.exports = true\n", "test/a.test.js": tests},
        "--repeats",
        1,
    )
    assert names(row, "fail_to_pass") == ["dies"]
    assert row["metadata"]["evidence"]["failure_kind"] in ("crash", "exception")


def test_project_files_of_an_unheard_of_shape_cost_that_candidate_alone(repo, reproduce):
    repo.commit("Start", BEFORE | {"uv.lock": "package = [1]\n"})
    Path("repos/acme__shop.toml").write_text(f"[tests]\npython = {json.dumps(sys.executable)}\n")
    repo.commit("Mend it", AFTER | {"tests/test_all.py": IMPORTS})
    [drop] = reproduce("--no-sandbox").dropped
    assert drop["reason"] == "broken_environment"
    assert "arb cannot set up this commit: TypeError" in drop["detail"]


@pytest.mark.parametrize(
    ("mark", "name"),
    [("", "test_safe"), ("@pytest.mark.parametrize('to', ['a@b'])\n", "test_safe[a@b]")],
)
def test_a_test_in_a_group_of_xdist_keeps_its_own_id(with_pytest, mark, name):
    settings = {"pytest.ini": "[pytest]\naddopts = -p xdist.plugin -n 1 --dist loadgroup\n"}
    test = f"import pytest\n{mark}@pytest.mark.xdist_group('till')\ndef test_safe({'to' if mark else ''}):\n"
    row = with_pytest(settings, AFTER | {"tests/test_all.py": IMPORTS + test + "    assert cart.SAFE\n"})
    assert names(row, "fail_to_pass") == [name]
    assert "assert False" in row["query"]["failure_excerpt"]
