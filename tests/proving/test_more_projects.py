"""Submodules, any tool that reports, C by its own build, and what a proof must not take for a bug."""

import json
import shlex
import socket
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.proving.data_users import users_of
from curation.proving.report_formats import junit_cases, tap_cases
from curation.proving.runner import runner_for
from tests.support.projects import project_of
from tests.support.repos import RepoBuilder
from tests.support.samples import read_rows, write_rows

pytestmark = pytest.mark.slow

TEST = "from shop import tax\ndef test_rate():\n    assert tax.rate() == {}\n"


def proven(done):
    assert [(row["reason"], row["detail"]) for row in done.dropped] == []
    [row] = done.kept
    return (
        row["gold"]["root_cause_files"],
        row["metadata"]["evidence"]["fail_to_pass"],
        row["query"]["failure_excerpt"],
    )


def library(tmp_path, name, *versions):
    """A repository that the remote has as acme/<name>, and the commit of each version of its files."""
    builder = RepoBuilder(tmp_path / "remote/acme" / name)
    return builder, [builder.commit("Release", files) for files in versions]


def commit_with_submodule(repo, message, files, url, commit, path="lib"):
    repo.write(files | {".gitmodules": f'[submodule "any name"]\n\tpath = {path}\n\turl = {url}\n'})
    (repo.path / path).mkdir(exist_ok=True)
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
    return repo.commit(message, {})


def rate_of(expression):
    return {
        "shop/__init__.py": "",
        "shop/tax.py": f"from lib import base\ndef rate():\n    return {expression}\n",
    }


@pytest.mark.parametrize("url", ["https://github.com/acme/lib.git", "git@github.com:acme/lib", "../lib.git"])
def test_a_submodule_is_there_at_the_commit_that_the_tree_names(repo, reproduce, local_pytest, tmp_path, url):
    _, [inner] = library(tmp_path, "inner", {"value.py": "VALUE = 5\n"})
    lib = RepoBuilder(tmp_path / "remote/acme/lib")
    named = commit_with_submodule(
        lib, "One", {"base.py": "from lib.inner.value import VALUE\n"}, "../inner", inner, "inner"
    )
    lib.commit("Two", {"base.py": "VALUE = 0\n"})
    commit_with_submodule(repo, "Start", rate_of("base.VALUE"), url, named)
    repo.commit("Double it", rate_of("base.VALUE * 2") | {"tests/test_it.py": TEST.format(10)})
    gold, _, excerpt = proven(reproduce("--no-sandbox"))
    assert (gold, "5 == 10" in excerpt) == (["shop/tax.py"], True)


def test_a_submodule_that_cannot_be_had_is_named_and_never_saved_as_a_verdict(
    repo, reproduce, local_pytest, tmp_path
):
    lib, [commit] = library(tmp_path, "lib", {"base.py": "VALUE = 5\n"})
    hidden = lib.path.rename(tmp_path / "hidden")
    commit_with_submodule(repo, "Start", rate_of("base.VALUE"), "../lib", commit)
    repo.commit("Double it", rate_of("base.VALUE * 2") | {"tests/test_it.py": TEST.format(10)})
    [drop] = reproduce("--no-sandbox").dropped
    assert (drop["reason"], "the submodule lib (../lib" in drop["detail"]) == ("missing_commit", True)
    (tmp_path / "repos/acme__lib.git").symlink_to(hidden / ".git")
    assert proven(reproduce("--no-sandbox"))[0] == ["shop/tax.py"]


@pytest.mark.parametrize(
    ("after", "wanted", "reasons"),
    [
        ("base.NEW", 5, ["dependency_upgrade"]),
        # The new test fails on the old package too, and it is the old test that shows the upgrade.
        ("base.NEW + 1", 6, ["dependency_upgrade"]),
        ("base.VALUE + 1", 6, []),
    ],
)
def test_old_code_that_fails_only_on_the_new_package_has_no_bug(
    repo, reproduce, local_pytest, tmp_path, after, wanted, reasons
):
    second = "NEW = 5\n" if reasons else "VALUE = 5\nNEW = 5\n"
    _, [old, new] = library(tmp_path, "lib", {"base.py": "VALUE = 5\n"}, {"base.py": second})
    commit_with_submodule(
        repo, "Start", rate_of("base.VALUE") | {"tests/test_it.py": TEST.format(5)}, "../lib", old
    )
    files = rate_of(after) | {"tests/test_it.py": TEST.format(wanted) + "    assert tax.rate()\n"}
    commit_with_submodule(repo, "Count by the new name", files, "../lib", new)
    assert reproduce("--no-sandbox", "--keep-named").reasons == reasons


def test_a_large_file_that_the_mirror_lacks_stops_no_proof(repo, reproduce, local_pytest, tmp_path):
    code = "def rate():\n    return {}\n"
    repo.commit(
        "Start", {"shop/__init__.py": "", "shop/tax.py": code.format(5), "docs/film.mp4": "x" * 50_000}
    )
    repo.commit("Double it", {"shop/tax.py": code.format(10), "tests/test_it.py": TEST.format(10)})
    repo.git("config", "uploadpack.allowFilter", "true")
    mirror = tmp_path / "repos/acme__shop.git"
    mirror.unlink()
    subprocess.run(
        ["git", "clone", "-q", "--bare", "--filter=blob:limit=10k", repo.path.as_uri(), mirror], check=True
    )
    subprocess.run(["git", "-C", mirror, "config", "--remove-section", "remote.origin"], check=True)
    assert proven(reproduce("--no-sandbox"))[0] == ["shop/tax.py"]


CHECKS = """
rate=$(sed -n 's/RATE = //p' lib/tax.rb)
report steady 1 1
report 'always fails' 1 2
report 'the rate' "$rate" {}
"""
REPORTERS = {
    "tap": (
        'report() { [ $2 = $3 ] && echo "ok - $1" || printf "not ok - $1\\n# expected $3, got $2\\n"; }',
        "",
        "",
    ),
    "junit": (
        'report() { echo "<testcase classname=\\"Tax\\" name=\\"$1\\">"; '
        '[ $2 = $3 ] || echo "<failure message=\\"expected $3, got $2\\"/>"; echo "</testcase>"; }',
        "mkdir out; exec > out/report.xml; echo '<testsuite>'",
        "echo '</testsuite>'",
    ),
}


@pytest.mark.parametrize("form", REPORTERS)
def test_any_command_that_reports_proves_a_sample(repo, reproduce, exported, tmp_path, form):
    (tmp_path / "repos/acme__shop.toml").write_text('[tests]\ncommand = "sh $ARB_TESTS"\n')
    function, start, end = REPORTERS[form]
    for message, rate in (("Start", 5), ("Double it", 10)):
        test = "\n".join([function, start, CHECKS.format(rate), end])
        repo.commit(message, {"lib/tax.rb": f"RATE = {rate}\n", "spec/rates_spec.rb": test})
    done = reproduce("--no-sandbox")
    gold, _, excerpt = proven(done)
    assert (gold, done.kept[0]["query"]["command"]) == (["lib/tax.rb"], "sh spec/rates_spec.rb")
    assert "expected 10, got 5" in excerpt
    assert "always" not in excerpt
    assert exported("--no-sandbox") == (["the rate"], ["steady"])


@given(
    st.lists(st.tuples(st.sampled_from(["ok", "not ok"]), st.sampled_from(["", " # SKIP", " # todo later"])))
)
def test_tap_gives_each_test_that_ran_by_its_description(lines):
    report = "".join(
        f"{verdict} {n} - case {n}{note}\n  detail {n}\n" for n, (verdict, note) in enumerate(lines, 1)
    )
    expected = [(f"case {n}", verdict == "ok") for n, (verdict, note) in enumerate(lines, 1) if not note]
    assert [
        (case.id, case.passed) for case in tap_cases(f"TAP version 13\n{report}1..{len(lines)}\n")
    ] == expected


@given(st.text(max_size=60))
def test_no_text_breaks_a_reader_of_reports(text):
    assert list(junit_cases(text.encode(errors="replace"))) == []
    assert all(case.id for case in tap_cases(text))


@pytest.mark.parametrize("reads", ['glob("cases/*.txt")', "Path('x') / 'cases'", 'listdir(f"{TOP}/cases")'])
@pytest.mark.parametrize("data", ["cases/new.txt", "tests/cases/new.txt"])
def test_changed_data_finds_the_test_that_reads_its_folder(reads, data):
    tests = {"tests/unit/test_a.py": reads, "tests/test_b.py": "in most cases"}
    assert users_of(project_of(tests), [data], list(tests)) == ["tests/unit/test_a.py"]


def test_no_runner_names_bazel(repo, reproduce):
    repo.commit("Start", {"MODULE.bazel": "", "tax.cc": "int rate = 5;\n"})
    repo.commit("Double it", {"tax.cc": "int rate = 10;\n", "tax_test.cc": "TEST(Tax, Rate) {}\n"})
    [drop] = reproduce("--no-sandbox").dropped
    assert (drop["reason"], "Bazel" in drop["detail"]) == ("no_runner", True)


@pytest.mark.parametrize(
    ("changed", "tool"),
    [("test/node/a.test.js", "mocha"), ("test/both/a.test.js", "mocha"), ("test/web/a.test.js", "karma")],
)
def test_a_project_with_two_tools_gives_each_its_own_files(changed, tool):
    scripts = {"test:node": "mocha test/node test/both/**/*.js", "test:web": "karma start"}
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "karma.conf.js": "['{a,}/test/{web,both}/**/*.js']",
    }
    assert runner_for(project_of(files | {changed: "it('a', f)"}, changed)).name == tool


@pytest.mark.parametrize(
    "says", ["Could not resolve host: mirror", "npm error code ECONNREFUSED", "dial tcp: i/o timeout"]
)
def test_a_registry_that_is_down_stops_the_run_and_is_held_against_no_candidate(
    arb, repo, tmp_path, monkeypatch, says
):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/simple")
    install = f"test -e {tmp_path}/up || {{ echo {says}; exit 1; }}"
    command = f"{shlex.quote(sys.executable)} -m pytest"
    settings = f"[tests]\ninstall = [{json.dumps(install)}]\ncommand = {json.dumps(command)}\n"
    (tmp_path / "repos/acme__shop.toml").write_text(settings)
    monkeypatch.setattr(
        "curation.environments.ecosystems.python.Python.custom_steps", lambda _, steps, __: steps
    )
    code = "def rate():\n    return {}\n"
    repo.commit("Start", {"shop/__init__.py": "", "shop/tax.py": code.format(5)})
    repo.commit("Double it", {"shop/tax.py": code.format(10), "tests/test_it.py": TEST.format(10)})
    arb("mine", "acme/shop", "--task", "trace2code", "--out", "mined.jsonl", "-j", 1)
    prove = ("reproduce", "mined.jsonl", "--out", "proven.jsonl", "--no-sandbox", "--repeats", 1, "-j", 1)
    assert "does not answer" in arb(*prove, code=1).err
    (tmp_path / "up").touch()
    arb(*prove)
    assert len(read_rows(Path("proven.jsonl"))) == 1


C_TEST = '#include <stdio.h>\nint rate(void);\nint main(void) {{\n  printf("expected {0}, got %d\\n", rate());\n  return rate() != {0};\n}}\n'
C_BUILDS = {
    "ctest::rates": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(shop C)\nenable_testing()\n"
        "add_executable(check tests/test_it.c src/tax.c src/spare.c)\nadd_test(NAME rates COMMAND check)\n"
    },
    "tests/test_it": {
        "configure.ac": "AC_INIT([shop], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "check_PROGRAMS = tests/test_it\nTESTS = $(check_PROGRAMS)\n"
        "tests_test_it_SOURCES = tests/test_it.c src/tax.c src/spare.c\n",
    },
}


@pytest.mark.full
@pytest.mark.parametrize("test", C_BUILDS)
def test_a_c_program_is_a_test_by_its_exit_status(repo, reproduce, test):
    for message, rate in (("Start", 5), ("Double it", 10)):
        sources = {
            f"src/{name}.c": f"int {function}(void) {{ return {rate}; }}\n"
            for name, function in (("tax", "rate"), ("spare", "spare"))
        }
        repo.commit(message, C_BUILDS[test] | sources | {"tests/test_it.c": C_TEST.format(rate)})
    gold, failing, excerpt = proven(reproduce())
    assert (gold, failing, "expected 10, got 5" in excerpt) == (["src/tax.c"], [test], True)


@pytest.mark.full
def test_a_source_that_moves_is_no_bug_and_a_patch_may_list_a_new_one(arb, repo, reproduce):
    lists = C_BUILDS["ctest::rates"]["CMakeLists.txt"]
    rate = "/* The rate of tax, in per cent of the price. */\nint rate(void) {{ return {}; }}\n"
    for message, wanted in (("Start", 5), ("Double it", 10)):
        files = {"CMakeLists.txt": lists, "src/tax.c": rate.format(wanted), "src/spare.c": "int spare;\n"}
        repo.commit(message, files | {"tests/test_it.c": C_TEST.format(wanted)})
    moved = {
        "CMakeLists.txt": lists.replace("tax.c", "duty.c"),
        "src/tax.c": None,
        "src/duty.c": rate.format("5 + 5"),
    }
    repo.commit("Count the duty in two parts", moved | {"tests/test_it.c": C_TEST.format("5 + 5")})
    done = reproduce("--keep-named")
    assert (len(done.kept), done.reasons) == (1, ["no_failure"])
    patch = repo.git("diff", "--no-renames", "HEAD~2", "HEAD", "--", "src", "CMakeLists.txt") + "\n"
    write_rows(Path("patches.jsonl"), [{"instance_id": done.kept[0]["id"], "model_patch": patch}])
    arb("eval-agent", "proven.jsonl", "--predictions", "patches.jsonl", "--out", "graded", "--jobs", 1)
    assert read_rows(Path("graded/details.jsonl"))[0]["status"] == "resolved"


GO_TEST = 'package shop\nimport ("testing"; "time")\nfunc TestRate(t *testing.T) {{\n\tif got := {}; got != {} {{ t.Error(got, time.Now()) }}\n}}\n'


@pytest.mark.full
def test_a_go_workspace_supplies_the_module_beside(repo, reproduce):
    files = {
        "go.work": "go 1.19\n\nuse (\n\t./base\n\t./shop // the main one\n)\n",
        "base/go.mod": "module example.org/base\n\ngo 1.19\n",
        "shop/go.mod": "module example.org/shop\n\ngo 1.19\n",
        "shop/sum.go": 'package shop\nimport "example.org/base"\nvar Rate = base.Rate\n',
    }
    for message, rate in (("Start", 5), ("Double it", 10)):
        repo.commit(
            message,
            files
            | {
                "base/tax.go": f"package base\nvar Rate = {rate}\n",
                "shop/a_test.go": GO_TEST.format("Rate", rate),
            },
        )
    assert proven(reproduce())[0] == ["base/tax.go"]


@pytest.mark.full
def test_go_fetches_a_module_that_only_the_fix_imports(repo, reproduce):
    module = "module example.org/shop\n\ngo 1.19\n"
    repo.commit(
        "Start",
        {"go.mod": module, "tax.go": "package shop\nvar Rate = 5\n", "a_test.go": GO_TEST.format("Rate", 5)},
    )
    fix = {"tax.go": 'package shop\nimport "github.com/google/uuid"\nvar Rate = len(uuid.Nil)\n'}
    repo.write(fix | {"go.mod": module + "require github.com/google/uuid v1.6.0\n"})
    subprocess.run(["go", "mod", "tidy"], cwd=repo.path, check=True, capture_output=True)
    repo.commit("Count by the id", {"a_test.go": GO_TEST.format("Rate", 16)})
    assert proven(reproduce())[0] == ["tax.go"]


DATED = {
    "go": (
        {"go.mod": "module example.org/shop\n\ngo 1.19\n"},
        "tax.go",
        "package shop\nvar Rate = {}\n",
        "a_test.go",
    ),
    "python": ({}, "shop/tax.py", "RATE = {}\n", "tests/test_it.py"),
}


@pytest.mark.full
@pytest.mark.parametrize("language", DATED)
def test_a_test_that_holds_its_own_year_runs_on_the_commits_day(repo, reproduce, language):
    files, source, code, test = DATED[language]
    repo.now = datetime(2024, 6, 1, tzinfo=UTC)
    for message, rate in (("Start", 5), ("Double it", 10)):
        text = f"import time\nfrom shop.tax import RATE\ndef test_it():\n    assert (time.gmtime().tm_year, RATE) == (2024, {rate})\n"
        if language == "go":
            text = GO_TEST.format("time.Now().Year() * Rate", 2024 * rate)
        repo.commit(message, files | {source: code.format(rate), test: text})
    assert proven(reproduce("--keep-named"))[0] == [source]


@pytest.mark.parametrize("changed", ["hooks/test/browser/a.test.js", "hooks/test/browser/data.json"])
def test_a_script_whose_karma_settings_are_gone_leaves_the_tests_to_the_top(changed):
    scripts = {"test:karma": "karma start karma.conf.js", "test:mocha": "mocha test/node"}
    files = {
        "package.json": json.dumps({"scripts": scripts, "devDependencies": {"karma": "6", "mocha": "8"}}),
        "karma.conf.js": "files: ['{hooks,}/test/browser/**/*.test.js']",
        "hooks/package.json": json.dumps({"scripts": {"test": "karma start test/karma.conf.js"}}),
        "hooks/test/browser/a.test.js": "it('reads data.json', () => {})",
        "hooks/test/browser/data.json": "{}",
    }
    runner = runner_for(project_of(files, changed))
    assert (runner.name, runner.working_folder) == ("karma", "")
