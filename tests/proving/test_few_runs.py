"""A proof runs only what can change its verdict, and its verdict is that of running everything."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.agents.patches import make_patch
from curation.proving.colours import readable
from curation.proving.edited_tests import edited_tests, edits_only_tests
from curation.proving.runners.pytest import TEST_FUNCTION
from curation.sandbox.tree import File
from tests.support.projects import project_of
from tests.support.samples import read_rows, write_rows

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("local_pytest")]
CODE = {"shop/__init__.py": "", "shop/cart.py": "SAFE = False\n", "shop/tax.py": "RATE = 5\n"}
SAFE = {"shop/cart.py": "SAFE = True\n"}
TEST = "tests/test_all.py"
NEW = "def test_new():\n    assert cart.SAFE\n"


@pytest.fixture
def change(repo, reproduce, tmp_path):
    """Proves a change to one test file. Each test that starts leaves its name in `ran`."""
    log = tmp_path / "ran.txt"
    log.touch()
    hook = f"def pytest_runtest_call(item):\n    open({str(log)!r}, 'a').write(item.name + ' ')\n"

    def call(old_tests, new_tests, fix, *flags, before=None):
        top = "import os\nfrom shop import cart, tax\n"
        repo.commit("Start", CODE | (before or {}) | {"conftest.py": hook, TEST: top + old_tests})
        repo.commit("Mend it", fix | {TEST: top + new_tests})
        done = reproduce("--no-sandbox", "--repeats", 3, *flags)
        done.ran = log.read_text().split()
        done.gold = [row["gold"]["root_cause_files"] for row in done.kept]
        done.failing = [
            test.rpartition("::")[2]
            for row in done.kept
            for test in row["metadata"]["evidence"]["fail_to_pass"]
        ]
        return done

    return call


def test_only_the_new_test_runs_until_an_export_asks_for_the_others(change, exported):
    old = "def test_slow(): pass\ndef test_broken():\n    assert 0\n"
    done = change(old, old + NEW, SAFE)
    assert (done.gold, done.ran) == ([["shop/cart.py"]], ["test_new"] * 6)
    assert exported("--no-sandbox") == (["test_new"], ["test_slow"])


def test_tests_that_pass_without_the_fix_are_never_run_with_it(change):
    done = change("def test_old(): pass\n", "def test_old(): pass\ndef test_new(): pass\n", SAFE)
    assert (done.reasons, done.ran) == (["no_failure"], ["test_new", "test_old", "test_new"])


@pytest.mark.parametrize(
    "added", ["", "def test_new(): pass\n", "def test_new():\n    assert not 'online'\n"]
)
def test_a_test_that_a_changed_helper_makes_fail_is_found(change, added):
    tests = "WANTED = {}\ndef test_old():\n    assert cart.SAFE is WANTED\n"
    done = change(tests.format(False), tests.format(True) + added, SAFE)
    assert (done.gold, done.failing) == ([["shop/cart.py"]], ["test_old"])


def test_a_trace_that_names_the_only_file_ends_the_proof_after_one_run_on_each_side(change):
    before = {"shop/cart.py": "def total():\n    return 1 / 0\n"}
    done = change(
        "",
        "def test_new():\n    cart.total()\n",
        {"shop/cart.py": "def total():\n    return 1\n"},
        before=before,
    )
    assert (done.reasons, done.ran) == (["gold_in_query"], ["test_new"] * 2)


def test_a_trace_may_name_a_file_of_the_fix_that_is_not_needed(change):
    before = {"shop/tax.py": "def check(safe):\n    assert safe\n"}
    fix = SAFE | {"shop/tax.py": "def check(safe):\n    assert safe, 'unsafe'\n"}
    assert change("", "def test_new():\n    tax.check(cart.SAFE)\n", fix, before=before).gold == [
        ["shop/cart.py"]
    ]


def test_a_file_without_which_an_older_test_breaks_is_gold(change):
    old = "def test_old():\n    assert cart.SAFE == (tax.RATE == 10)\n"
    done = change(old, old + NEW, SAFE | {"shop/tax.py": "RATE = 10\n"})
    assert (done.gold, done.failing) == ([["shop/cart.py", "shop/tax.py"]], ["test_new"])


def test_a_test_that_needs_the_one_before_it_is_proven_in_its_file(change):
    old = "SEEN = []\ndef test_first():\n    SEEN.append(1)\n"
    done = change(old, old + "def test_new():\n    assert SEEN\n    assert cart.SAFE\n", SAFE)
    assert done.failing == ["test_new"]
    assert "assert cart.SAFE" in done.kept[0]["query"]["failure_excerpt"]


def test_a_data_file_without_which_an_older_test_breaks_counts_too(change):
    old = "def test_old():\n    assert open('rates.json').read() == str(int(cart.SAFE))\n"
    done = change(old, old + NEW, SAFE | {"rates.json": "1"}, before={"rates.json": "0"})
    [row] = done.kept or [drop["sample"] for drop in done.dropped]
    assert row["gold"]["root_cause_files"] == ["rates.json", "shop/cart.py"]


@pytest.mark.parametrize(
    ("more", "only_tests"), [("import os\n", True), ("ROWS = [2]\n", False), ("def help(): pass\n", False)]
)
def test_a_changed_table_or_helper_is_more_than_a_changed_test(more, only_tests):
    old = "ROWS = [1]\ndef test_old():\n    assert ROWS\n"
    project = project_of({TEST: more + old + NEW}, TEST, old_tests={TEST: File(old.encode())})
    assert edits_only_tests(project, TEST_FUNCTION) is only_tests


def grade(arb, patched, code=0):
    old, new = (
        {path: File(text.encode()) for path, text in files.items()} for files in (CODE, CODE | patched)
    )
    prediction = {
        "instance_id": read_rows(Path("proven.jsonl"))[0]["id"],
        "model_patch": make_patch(old, new).decode(),
    }
    out = Path("graded")
    predictions = write_rows(Path("predictions.jsonl"), [prediction])
    flags = ("--out", out, "--no-sandbox", "--jobs", 1)
    arb("eval-agent", "proven.jsonl", "--predictions", predictions, *flags, code=code)
    return read_rows(out / "details.jsonl")[0]["status"]


def test_a_test_that_its_file_would_help_along_is_graded_alone_too(arb, change):
    old = "def test_old():\n    cart.SAFE = True\n"
    assert change(old, old + NEW, SAFE).failing == ["test_new"]
    assert [grade(arb, SAFE), grade(arb, {"shop/tax.py": "RATE = 6\n"})] == ["resolved", "unresolved"]


def test_no_other_test_takes_the_place_of_one_that_is_gone(arb, change):
    [row] = change("", NEW, SAFE).kept
    row["metadata"]["evidence"]["fail_to_pass"] = [f"{TEST}::test_skipped_here"]
    write_rows(Path("proven.jsonl"), [row])
    assert grade(arb, SAFE, code=1) == "broken_environment"


def test_a_patch_must_keep_the_tests_passing_that_the_proof_never_ran(arb, change):
    old = "def test_old():\n    assert tax.RATE == 5\ndef test_broken():\n    assert 0\n"
    assert "test_old" not in change(old, old + NEW, SAFE).ran
    assert [grade(arb, SAFE), grade(arb, SAFE | {"shop/tax.py": "RATE = 6\n"})] == ["resolved", "unresolved"]


@pytest.mark.parametrize("kind", ["fail_to_pass", "pass_to_pass"])
def test_a_test_whose_id_has_changed_since_the_proof_still_grades(arb, change, kind):
    dated = "import pytest\n@pytest.mark.parametrize('day', ['today'])\n"
    old = f"{dated}def test_old(day): pass\n"
    [row] = change(old, f"{old}{dated}def test_new(day):\n    assert cart.SAFE\n", SAFE).kept
    evidence = row["metadata"]["evidence"]
    evidence["pass_to_pass"] = [f"{TEST}::test_old[today]"]
    evidence[kind] = [evidence[kind][0].replace("today", "yesterday")]
    write_rows(Path("proven.jsonl"), [row])
    assert [grade(arb, SAFE), grade(arb, {"shop/tax.py": "RATE = 6\n"})] == ["resolved", "unresolved"]


def test_two_samples_that_repeat_each_other_are_not_both_called_proven(arb, repo):
    tests = "from shop import cart\n" + NEW
    for number in range(2):
        repo.commit("Start anew", CODE | {TEST: "", "README.md": str(number)})
        repo.commit(f"Mend it, try {number}", SAFE | {TEST: tests})
    arb("mine", "acme/shop", "--task", "trace2code", "--out", "mined.jsonl", "--jobs", 1)
    done = arb(
        "reproduce", "mined.jsonl", "--out", "proven.jsonl", "--no-sandbox", "--repeats", 1, "--jobs", 1
    )
    assert done.err.count(": proven") == len(read_rows(Path("proven.jsonl"))) == 1
    assert "near_duplicate of" in done.err


@given(
    st.lists(
        st.tuples(st.sampled_from("abcdef"), st.integers(0, 2), st.integers(0, 2)),
        unique_by=lambda each: each[0],
    )
)
def test_a_test_is_edited_if_its_lines_differ_wherever_it_has_moved(tests):
    def source(bodies):
        return "".join(f"@mark(\n    {body},\n)\ndef test_{name}():\n    pass\n\n" for name, body in bodies)

    old = source((name, before) for name, before, _ in reversed(tests) if before)
    project = project_of(
        {TEST: source((name, after) for name, _, after in tests)}, TEST, old_tests={TEST: File(old.encode())}
    )
    found = [match[1] for match in edited_tests(project, TEST, TEST_FUNCTION)]
    assert found == [f"test_{name}" for name, before, after in tests if not before or before != after]


@pytest.mark.parametrize(
    ("printed", "shows_codes"),
    [
        ("  left: \x1b[1mUsage\x1b[0m\n right: Usage\n", True),
        ("E   - \x1b[31merror\x1b[0m\nE   + \x1b[32merror\x1b[0m\n", True),
        ('a_test.go:9: got "\x1b[31mno\x1b[0m", want "no"\n', True),
        ("\x1b[31m- same\x1b[0m\n\x1b[32m+ same\x1b[0m\n", False),
        ("Expected: \x1b[32m1\x1b[0m\nReceived: \x1b[31m2\x1b[0m\n", False),
    ],
)
def test_colour_codes_are_shown_only_where_they_are_the_difference(printed, shows_codes):
    assert "\x1b" not in readable(printed)
    assert ("\\x1b[" in readable(printed)) is shows_codes
