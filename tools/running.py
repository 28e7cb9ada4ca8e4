"""Running arb as its user does. A step whose output is there is not run again."""

import json
import random
import subprocess
import sys
from pathlib import Path

from curation.core.jsonl import write_jsonl
from curation.repos.finder import folder_name
from tools.pins import pinned, read_file

ARB = [sys.executable, "-m", "curation"]
SWE_BENCH_LITE = ("joyon1104/coding-agent-eval", "data/swebench_lite_origin.jsonl")
SWE_BENCH_MULTILINGUAL = ("joyon1104/coding-agent-eval", "data/swebench_multi_origin.jsonl")


def arb(*arguments, **options):
    subprocess.run([*ARB, *map(str, arguments)], check=True, stdout=sys.stderr, **options)


def json_of(path):
    return json.loads(Path(path).read_text())


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def mined(repo, task, folder, *flags):
    """Returns the candidates in a seeded order."""
    out = folder / "mined" / f"{folder_name(repo)}.{task}.jsonl"
    pinned(repo)
    if not out.exists():
        arb("mine", repo, "--task", task, "--out", out, *flags)
    rows = sorted(rows_of(out), key=lambda row: row["id"])
    random.Random(0).shuffle(rows)
    return rows


def reproduced(rows, out, *flags):
    """Returns the rows that `arb reproduce` keeps. It goes on from its own journal."""
    pinned(*{row["repo"] for row in rows})
    done = out.with_suffix(".done")
    if not done.exists():
        write_jsonl(out.with_suffix(".candidates.jsonl"), rows)
        arb("reproduce", out.with_suffix(".candidates.jsonl"), "--out", out, *flags)
        done.touch()
    return rows_of(out)


def published_rows(*sources):
    """Yields SWE-bench rows. A source is a repository, and the path of a file in it."""
    for repo, path in sources:
        text = read_file(repo, path)
        yield from map(json.loads, text.splitlines()) if path.endswith(".jsonl") else json.loads(text)


def imported_issues(repos, folder, *sources):
    """Returns the file with the issue2code samples that those sources have of the repositories."""
    out = folder / "issues.jsonl"
    pinned(*repos)
    if not out.exists():
        write_jsonl(folder / "rows.jsonl", (row for row in published_rows(*sources) if row["repo"] in repos))
        arb("import", folder / "rows.jsonl", "--task", "issue2code", "--out", out)
    return out
