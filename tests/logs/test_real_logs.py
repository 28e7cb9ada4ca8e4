"""Real CI logs, against what their own projects expect of them."""

import ast
import io
import json
import os
import re
import subprocess
from pathlib import Path, PurePosixPath

import pytest

from curation.logs.excerpt import MAX_EXCERPT_CHARS, excerpt_stream
from curation.logs.paths import find_home_folders
from curation.logs.secrets import find_secrets

pytestmark = pytest.mark.real

ERROR = re.compile(
    r"Error|Exception|Failure|Warning|(?i:assert|expect)|Cannot find|Unable to|TooFew|BuildFail|Fatal"
)
# BugSwarm counts no test in these, but one shows Jest suites that fail to load, and one a test that kills Python.
UNCOUNTED = {"2547772887", "2512083654"}


def repository(name):
    path = Path(os.environ.get("ARB_REPOS", "")) / f"{name}.git"
    if "ARB_REPOS" not in os.environ or not path.is_dir():
        pytest.skip(f"{name}.git is not in ARB_REPOS")
    return path


def git(path, *arguments):
    return subprocess.run(["git", "-C", path, *arguments], capture_output=True, check=False).stdout


def bugswarm_expectations(path):
    """By job id, whether tests failed and the text in which BugSwarm's own test names them."""
    source = git(path, "show", "HEAD:tests/analyzer/test_github.py").decode()
    expectations = {}
    for function in ast.walk(ast.parse(source)):
        if not isinstance(function, ast.FunctionDef):
            continue
        code = ast.unparse(function)
        jobs = set(re.findall(r"(\d{8,})(?:-orig)?\.log|job_id = '?(\d{8,})", code))
        jobs = {first or second for first, second in jobs}
        count = re.search(r"compare_num_t_failed\(\w+, (\d+)\)", code)
        if len(jobs) == 1 and count:
            names = " ".join(re.findall(r"(?:compare_tr_t_failed\(\w+,|failed_tests =) (.*)", code))
            expectations[jobs.pop()] = (int(count[1]) > 0, names)
    return expectations


def words(text):
    return set(re.findall(r"\w+", text)) - {"py"}


def names_a_failed_test(excerpt, expected):
    """A name is spelt differently by each tool, so its longest word stands for it."""
    longest = {max(re.findall(r"\w+", name), key=len) for name in excerpt.test_names}
    return bool(longest & words(excerpt.text) & (words(expected) or longest))


def test_bugswarm():
    path = repository("BugSwarm__bugswarm")
    expectations = bugswarm_expectations(path)
    files = (
        git(path, "ls-tree", "-r", "--name-only", "HEAD", "tests/analyzer/github_data").decode().splitlines()
    )
    hits = []
    misses = []
    false_alarms = []
    seen = set()
    for file in files:
        job = PurePosixPath(file).name.removesuffix(".log").removesuffix("-orig")
        log = git(path, "show", f"HEAD:{file}") if job in expectations else b""
        if not log or log in seen:
            continue
        seen.add(log)
        has_failures, names = expectations[job]
        excerpt = excerpt_stream(io.BytesIO(log))
        if excerpt:
            assert len(excerpt.text) <= MAX_EXCERPT_CHARS
            assert (find_secrets(excerpt.text), find_home_folders(excerpt.text)) == ([], [])
        if has_failures or job in UNCOUNTED:
            is_hit = excerpt and names_a_failed_test(excerpt, names) and has_error(excerpt)
            (hits if is_hit else misses).append(file)
        elif excerpt:
            false_alarms.append(file)
    print(f"{len(seen)} logs, {len(hits)} hits, misses: {misses}")
    assert false_alarms == []
    assert len(hits) >= max(50, 0.9 * (len(hits) + len(misses))), misses


def has_error(excerpt):
    below_heading = excerpt.text.partition("\n")[2]
    return bool(ERROR.search(below_heading))


def logdx_case(case):
    path = repository("eyuansu62__LogDx")
    truth = json.loads(git(path, "show", f"HEAD:cases/dev/{case}/ground_truth.json"))
    return truth, excerpt_stream(io.BytesIO(git(path, "show", f"HEAD:cases/dev/{case}/raw.log")))


@pytest.mark.parametrize(
    ("case", "error_type"), [("cargo-tokio-001", "assertion"), ("pytest-pandas-001", "exception")]
)
def test_logdx_test_failures(case, error_type):
    truth, excerpt = logdx_case(case)
    error = next(signal["value"] for signal in truth["required_signals"] if signal["type"] == error_type)
    failed = [*(test.split()[-1] for test in truth["relevant_tests"]), *truth["relevant_files"]]
    assert error in excerpt.text
    assert excerpt.test_names[0] in failed


# In the last, a permission fault keeps Jest from finding any test to run.
@pytest.mark.parametrize("case", ["lint-react-001", "mypy-pandas-001", "jest-nextjs-001"])
def test_logdx_other_failures(case):
    assert logdx_case(case)[1] is None
