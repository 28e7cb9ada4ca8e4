"""The samples that `hybrid` and the fitted control are fitted on."""

from curation.core.jsonl import write_jsonl
from curation.repos.finder import folder_name
from tools.running import SWE_BENCH_LITE, SWE_BENCH_MULTILINGUAL, imported_issues, mined, reproduced

YEARS = ["--since", "2019-01-01", "--until", "2025-12-31"]
# How many failures to try of each. Their tests are quick.
TRACED = {
    "spf13/cobra": 40,
    "pallets/flask": 40,
    "labstack/echo": 40,
    "marshmallow-code/marshmallow": 30,
    "urfave/cli": 30,
}
MINED = [*TRACED, "pallets/werkzeug", "google/gson", "axios/axios", "sphinx-doc/sphinx", "sharkdp/bat"]
REVIEWED = ["cue-lang/cue", "eclipse-jgit/jgit", "eclipse-egit/egit", "GerritCodeReview/git-repo"]
PER_REPOSITORY = 40
WITH_ISSUES = [
    *("sympy/sympy", "pytest-dev/pytest", "sphinx-doc/sphinx", "pylint-dev/pylint", "pallets/flask"),
    *("google/gson", "tokio-rs/tokio", "gin-gonic/gin", "sharkdp/bat", "axios/axios"),
]


def traces(repo, folder):
    """A flaky test teaches as much as another, and spans teach nothing, so each side is run once."""
    flags = ["--keep-named", "--repeats", "1", "--hunk-runs", "0", "--timeout", "120"]
    candidates = mined(repo, "trace2code", folder, *YEARS)[: TRACED[repo]]
    return reproduced(candidates, folder / f"{folder_name(repo)}.jsonl", *flags)


def changes(folder):
    """Returns the file with the samples of every task but issue2code."""
    rows = [row for repo in TRACED for row in traces(repo, folder)]
    for task in ("code2test", "edit2ripple"):
        rows += [row for repo in MINED for row in mined(repo, task, folder, *YEARS)[:PER_REPOSITORY]]
    for repo in REVIEWED:
        rows += mined(repo, "comment2context", folder, "--source", "gerrit")[:PER_REPOSITORY]
    write_jsonl(folder / "samples.jsonl", rows)
    return folder / "samples.jsonl"


def issues(folder):
    return imported_issues(WITH_ISSUES, folder, SWE_BENCH_LITE, SWE_BENCH_MULTILINGUAL)
