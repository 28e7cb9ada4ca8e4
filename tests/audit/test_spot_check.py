import csv
import json
from math import comb
from pathlib import Path

import pytest

from curation.audit.decisions import decide
from curation.audit.path_lists import joined, split_paths
from curation.audit.spot_check import admitted_unread, draw
from curation.audit.spot_check_format_1 import precision_of_rest
from curation.audit.stratified import BandCounts, largest_passing
from curation.samples.sample import Sample
from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows
from tools.figures.spot_checks import SETTINGS, trial


@pytest.mark.parametrize(("size", "read"), [(30, 10), (100, 20)])
def test_the_interval_holds_the_truth_95_times_in_100_whatever_that_is(size, read):
    intervals = [precision_of_rest(size=size, read=read, right=right) for right in range(read + 1)]
    for total in range(size + 1):
        covered = 0
        for right, (low, high) in enumerate(intervals):
            if right <= total and low - 1e-4 <= (total - right) / (size - read) <= high + 1e-4:
                covered += comb(total, right) * comb(size - total, read - right) / comb(size, read)
        assert covered >= 0.95


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting.name)
def test_the_admitted_set_meets_its_bar_whatever_the_judge(setting):
    precisions = [trial(setting, seed)[1] for seed in range(125)]
    assert sum(precision >= setting.bar for precision in precisions) >= 0.95 * len(precisions)


def test_with_a_good_judge_a_hundred_readings_admit_seven_hundred():
    assert sum(trial(SETTINGS[0], seed)[0] >= 700 for seed in range(100)) >= 90


def test_a_larger_draw_keeps_the_smaller_one():
    rows = [row(f"s{n}") | {"metadata": {"evidence": {"strength": n % 7 / 7}}} for n in range(300)]
    decisions = decide(map(Sample, rows), [])
    small, large = (draw(decisions, share=None, at_least=count, seed=0).bands for count in (None, 130))
    assert (len(small), sum(len(band.drawn) for band in small)) == (3, 100)
    assert all(set(one.drawn) < set(other.drawn) for one, other in zip(small, large, strict=True))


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


@pytest.fixture
def candidates(repo):
    files = {f"test_m{n}.py": "x = 1" for n in range(60)}
    commit = repo.commit("Open", SHOP | files)
    rows = [row(f"s{n}", text=words(n), gold=[f"test_m{n}.py"], commit=commit) for n in range(60)]
    write_rows(Path("c.jsonl"), rows)
    return rows


FLAGS = ("c.jsonl", "--log", "log.jsonl", "--spot-check", "spot.jsonl")
# It rejects the twenty whose numbers three divides, and those are the wrong ones.
JUDGE = """python3 -I -S -c 'import json; n = int(json.loads(input())["sample_id"][1:]); print(json.dumps({"verdict": "valid" if n % 3 else "noisy"}))'"""


def truthfully(number, each):
    return "valid" if int(each["sample_id"][1:]) % 3 else "wrong_gold"


@pytest.mark.parametrize("is_judged_first", [True, False])
def test_what_the_readings_vouch_for_enters_unread_and_the_card_says_so(arb, candidates, is_judged_first):
    judge = ("audit", "judge", "c.jsonl", "--log", "log.jsonl", "--command", JUDGE, "-j", 1)
    Path("log.jsonl").touch()
    if is_judged_first:
        arb(*judge)
    arb("audit", "spot-check", "c.jsonl", "--log", "log.jsonl", "--at-least", 27, "--out", "spot.jsonl")
    arb(*judge)
    assert "has 0 of 27 verdicts" in arb("freeze", "v1", *FLAGS, "--dry-run").out
    audit(arb, truthfully)

    drawn = [each["id"] for each in read_rows(Path("spot.jsonl"))]
    changed, *unread = [each for n, each in enumerate(candidates) if n % 3 and each["id"] not in drawn]
    changed["query"]["pr_title"] += " and more"
    write_rows(Path("c.jsonl"), candidates)
    arb("freeze", "v1", *FLAGS)
    manifest = json.loads(Path("benchmark/v1/manifest.json").read_text())
    [estimate] = manifest["spot_check"]["tasks"]
    assert (estimate["read"], estimate["admitted"]) == (sorted(drawn), sorted(each["id"] for each in unread))
    assert manifest["labels"] == {"human": estimate["right"], "spot_check": len(unread)}
    assert f"No auditor read {len(unread)} of the samples" in arb("release", "v1", "-j", 1).out
    arb("publish", "v1", "--repo-id", "acme/bench", "--stage", "staged")
    card = Path("staged/README.md").read_text()
    assert f"their precision is about 100% ({estimate['interval'][0]:.0%} to 100%)" in card.replace("\\", "")
    assert "agreed with the auditors on 27 of 27 samples" in card


def test_status_says_how_many_more_to_read_and_that_many_are_enough(arb, candidates):
    def read(count):
        arb("audit", "spot-check", "c.jsonl", "--at-least", count, "--out", "spot.jsonl")
        audit(arb, lambda number, each: "valid")
        return arb("audit", "status", *FLAGS, "--json").json["spot_check"][0]

    first = read(5)
    assert (first["admitted"], first["estimate"]) == ([], 1)
    enough = 5 + first["more_to_read"]
    assert f"--at-least {enough}" in arb("audit", "status", *FLAGS).out
    assert len(read(enough)["admitted"]) == 60 - enough > 40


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


def test_a_judge_that_saw_only_the_drawn_vouches_for_nothing(arb, candidates):
    arb("audit", "spot-check", "c.jsonl", "--at-least", 27, "--out", "spot.jsonl")
    arb("audit", "judge", "spot.jsonl", "--log", "log.jsonl", "--command", JUDGE, "-j", 1)
    audit(arb, truthfully)
    arb("freeze", "v1", *FLAGS)
    [estimate] = json.loads(Path("benchmark/v1/manifest.json").read_text())["spot_check"]["tasks"]
    assert not estimate["admitted"]


def test_good_bands_do_not_carry_in_one_that_was_found_wrong():
    good = BandCounts(size=900, read=95, wrong=0, accepted=95, unread=805)
    doubted = BandCounts(size=100, read=5, wrong=5, accepted=0, unread=95, is_doubted=True)
    assert largest_passing([good, doubted], 0.8) == 1
