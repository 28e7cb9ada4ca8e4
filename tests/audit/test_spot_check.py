import csv
import json
from math import comb
from pathlib import Path

import pytest

from curation.audit.path_lists import joined, split_paths
from curation.audit.spot_check import admitted_unread, draw, precision_of_rest
from curation.samples.sample import Sample
from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows


@pytest.mark.parametrize(("size", "read"), [(30, 10), (100, 20)])
def test_the_interval_holds_the_truth_95_times_in_100_whatever_that_is(size, read):
    intervals = [precision_of_rest(size=size, read=read, right=right) for right in range(read + 1)]
    for total in range(size + 1):
        covered = 0
        for right, (low, high) in enumerate(intervals):
            if right <= total and low - 1e-4 <= (total - right) / (size - read) <= high + 1e-4:
                covered += comb(total, right) * comb(size - total, read - right) / comb(size, read)
        assert covered >= 0.95


@pytest.mark.parametrize(
    ("size", "share", "count"),
    [(5, 0.2, 5), (25, 0.2, 25), (30, 0.2, 25), (30, 0.9, 30), (41, 0.2, 21), (200, 0.2, 40)],
)
def test_the_default_draw_is_large_enough_to_pass(size, share, count):
    samples = [Sample(row(f"s{number}")) for number in range(size)]
    [group] = draw(samples, share=share, at_least=None, seed=0).groups
    assert len(group.drawn) == count


def words(number):
    return " ".join(f"w{number}x{part}" for part in range(9))


def audit(arb, verdict_of):
    arb("audit", "export", "spot.jsonl", "--out", "sheet.csv", "--force")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with Path("sheet.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(each | {"verdict": verdict_of(number, each)} for number, each in enumerate(rows))
    arb("audit", "import", "spot.jsonl", "sheet.csv", "--log", "log.jsonl", "--auditor", "ada")


def test_a_group_that_passes_enters_unread_and_the_release_says_so(arb, repo):
    files = {name: "x = 1" for n in range(30) for name in (f"m{n}.py", f"test_m{n}.py")}
    commit = repo.commit("Open", SHOP | files)
    good = [row(f"good{n}", text=words(n), gold=[f"test_m{n}.py"], commit=commit) for n in range(30)]
    poor = [row(f"poor{n}", "trace2code", words(n + 50), [f"m{n}.py"], commit=commit) for n in range(30)]
    write_rows(Path("c.jsonl"), good + poor)
    arb("audit", "spot-check", "c.jsonl", "--share", 0.5, "--at-least", 1, "--out", "spot.jsonl")
    drawn = [each["id"] for each in read_rows(Path("spot.jsonl"))]
    flags = ("c.jsonl", "--log", "log.jsonl", "--spot-check", "spot.jsonl", "--min-precision", 0.7)

    audit(arb, lambda number, each: "valid" if 0 < number < 15 else "")
    assert "has 14 of 15 verdicts" in arb("freeze", "v1", *flags, "--dry-run").out
    audit(arb, lambda number, each: "noisy" if number >= 26 else "valid")
    assert "73% to 100%" in arb("audit", "status", *flags).out

    unread = [each for each in good if each["id"] not in drawn]
    unread[0]["query"]["pr_title"] += " and more"
    write_rows(Path("c.jsonl"), good + poor)
    arb("freeze", "v1", *flags)
    manifest = json.loads(Path("benchmark/v1/manifest.json").read_text())
    assert (manifest["labels"], manifest["unaudited"]) == ({"human": 26, "spot_check": 14}, 0)
    passed, failed = manifest["spot_check"]["groups"]
    assert passed["read"] == sorted(drawn[:15])
    assert (passed["admitted"], failed["admitted"]) == (sorted(each["id"] for each in unread[1:]), [])
    assert "No auditor read 14 of the samples" in arb("release", "v1", "-j", 1).out
    arb("publish", "v1", "--repo-id", "acme/bench", "--stage", "staged")
    assert (
        "15 of 15 read were right, so 73% to 100% of the rest are; 14 were admitted"
        in Path("staged/README.md").read_text()
    )


@pytest.mark.parametrize(
    ("typed", "paths"),
    [
        ("a.py,b.py", ["a.py", "b.py"]),
        ("a.py, ./b.py;\nsrc\\c.py,", ["a.py", "b.py", "src/c.py"]),
        ("data/x, y;z.py; a.py", ["data/x, y;z.py", "a.py"]),
        ('a.py; "new,file.py"', ["a.py", "new,file.py"]),
    ],
)
def test_paths_are_told_apart_as_people_type_them(typed, paths):
    assert split_paths(typed, known=["data/x, y;z.py"]) == paths
    assert split_paths(joined(paths)) == paths


def test_a_comma_that_could_be_either_is_refused():
    with pytest.raises(ValueError, match="one path or several"):
        split_paths("Makefile,b.py")


def test_a_known_path_is_known_in_any_case_and_a_space_between_files_is_refused():
    assert split_paths("SRC/A.PY; my docs/b.md", ["src/a.py"]) == ["src/a.py", "my docs/b.md"]
    with pytest.raises(ValueError, match="may be one path or several"):
        split_paths("src/a.py src/b.py")


def test_a_row_that_came_with_an_audit_key_still_counts_as_spot_checked():
    assert admitted_unread(Sample(row() | {"audit": {"verdict": "pending"}})).is_spot_checked
