"""Missing gold: supporting files cost nothing, a pool finds the rest, and unchecked samples are not called hard."""

import csv
import json
from pathlib import Path

import pytest

from curation.audit.evidence import gather_evidence
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from curation.samples.sample import Sample, SnapshotRef
from tests.support.samples import read_rows, write_rows

TESTS = {
    f"tests/test_{name}.py": f"def test_{name}():\n    assert {name}\n" for name in "abcdefghijklmnopqrstuvwx"
}
GOLD, HELPS, NEEDED, WRONG = (f"tests/test_{name}.py" for name in "mnop")
PROVEN = {"evidence": {"source": "fail_to_pass", "mined": {"gold": [GOLD, HELPS]}}}


@pytest.fixture
def sample(repo):
    """Makes a code2test row that no shortcut answers."""
    filler = {path: text + "# long\n" * 9 for path, text in list(TESTS.items())[:6]}
    repo.commit("Start", TESTS | {"shop/cart.py": "RATE = 5\n"})
    base = repo.commit("Lengthen some", filler)

    def make(title, metadata=None, **gold):
        query = {"pr_title": title, "pr_body": "", "changed_file": "shop/cart.py"}
        gold = {"related_tests": [GOLD], **gold}
        ref = SnapshotRef("acme/shop", base)
        return Sample.create("code2test", ref, title, query=query, gold=gold, metadata=metadata or {}).row

    return make


def ranked(name, row, *files):
    return write_rows(Path(f"{name}.jsonl"), [{"sample_id": row["id"], "ranked_files": files}])


def scores(arb, run, samples, *flags):
    return arb("score", run, samples, "--json", *flags).json["metrics"]["overall"]


def test_a_supporting_file_earns_nothing_and_costs_nothing(arb, sample):
    row = sample("Charge schools less", supporting_files=[HELPS])
    samples = write_rows(Path("samples.jsonl"), [row])
    assert scores(arb, ranked("first", row, HELPS, GOLD), samples, "--out", "first_summary.json")["MRR"] == 1
    [details] = read_rows(Path("first_details.jsonl"))
    assert (details["top_files"], details["passed_over"]) == ([HELPS, GOLD], [HELPS])
    assert scores(arb, ranked("alone", row, HELPS, WRONG), samples)["MRR"] == 0
    assert scores(arb, Path("first.jsonl"), samples, "--protocol", "published")["MRR"] == 0.5


def test_an_exported_run_is_whole_and_without_supporting_files(arb, sample):
    samples = write_rows(Path("samples.jsonl"), [sample("Charge schools less", supporting_files=[HELPS])])
    arb("export", samples, "--format", "trec", "--retriever", "random", "--out", "trec")
    assert len(Path("trec/run.trec").read_text().splitlines()) == len(TESTS) - 1


def test_a_release_calls_no_unchecked_sample_hard_and_scores_the_proven_apart(arb, sample):
    rows = [sample("Charge schools less", PROVEN, supporting_files=[HELPS]), sample("Round every total up")]
    samples = write_rows(Path("samples.jsonl"), rows)
    loose = arb("eval", "bm25", samples, "--slice", "hard")
    assert "2 of 2 samples are hard. The hard slice is unchecked: 1 of its 2" in loose.err
    arb("freeze", "v2", samples, "--allow-unaudited")
    for name in ("hard", "proven"):
        arb("eval", "bm25", "v2", "--slice", name, "--out", "one_summary.json")
        assert [row["sample_id"] for row in read_rows(Path("one_details.jsonl"))] == [rows[0]["id"]]
    arb("release", "v2", "--jobs", 1)
    board = json.loads(Path("reports/v2/model_leaderboard.json").read_text())
    assert {(row["slice"], row["samples"]) for row in board["slice_rows"]} == {("hard", 1), ("proven", 1)}
    health = json.loads(Path("reports/v2/health.json").read_text())
    assert health["precision"] == {"proof": {"hard": {"checked": 1, "right": 0}}}
    assert (health["tasks"]["overall"]["proven"], health["tasks"]["overall"]["shortcuts"]["unchecked"]) == (
        1,
        1,
    )


def fill_in(arb, candidates, *flags, code=0, **cells):
    arb("audit", "export", candidates, "--out", "sheet.csv", "--force")
    rows = list(csv.DictReader(Path("sheet.csv").read_text(encoding="utf-8-sig").splitlines(keepends=True)))
    with Path("sheet.csv").open("w", newline="") as sheet:
        writer = csv.DictWriter(sheet, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"verdict": "valid"} | cells for row in rows)
    return arb("audit", "import", candidates, "sheet.csv", "--log", "log.jsonl", *flags, code=code)


@pytest.fixture
def pooled(arb, sample):
    """An audited v2 of one sample, whose query names the file that its gold lacks. Returns its pool."""
    row = sample("Charge schools less, as test_o.py expects")
    fill_in(arb, write_rows(Path("samples.jsonl"), [row]), "--auditor", "ada")
    Path("releases/v2").mkdir(parents=True)
    Path("releases/v2/release.toml").write_text('baselines = ["random"]\n')
    arb("freeze", "v2", "samples.jsonl", "--log", "log.jsonl")
    arb("add-run", "v2", ranked("first", row, WRONG, GOLD), "--name", "first")
    arb("add-run", "v2", ranked("second", row, NEEDED, "shop/cart.py", HELPS, GOLD), "--name", "second")
    assert arb("audit", "pool", "v2", "--json").json["files"] == 3
    return Path("work/v2/pool.jsonl")


def test_what_is_accepted_of_a_pool_enters_the_next_version_as_a_correction(arb, pooled):
    health = arb("health", "v2", "--json").json
    assert health["precision"] == {"audit": {"hard": {"checked": 1, "right": 1}}}
    assert [
        (each["label"], round(each["share"], 2), each["would_overtake"]) for each in health["judged"]
    ] == [
        ("first", 0.5, []),
        ("second", 0.33, ["first"]),
    ]
    [evidence] = gather_evidence(open_samples([pooled], Path(), RepoFinder.configured()))
    assert [slot.path for slot in evidence.slots] == [GOLD, NEEDED, WRONG, HELPS]

    fill_in(arb, pooled, "--auditor", "judge", "--kind", "model", more_gold=NEEDED, supporting=HELPS)
    arb("freeze", "v3", pooled, "--parent", "v2", "--log", "log.jsonl")
    [row] = read_rows(Path("benchmark/v3/samples.jsonl"))
    grades = [row["gold"][key] for key in ("related_tests", "supporting_files", "irrelevant_files")]
    assert grades == [[GOLD, NEEDED], [HELPS], [WRONG]]
    assert [auditor["name"] for auditor in row["audit"]["auditors"]] == ["ada", "judge"]
    assert "pool" not in row["metadata"]
    manifest = json.loads(Path("benchmark/v3/manifest.json").read_text())
    assert manifest["corrected"] == {row["id"]: f"the gold lacked {NEEDED}"}
    assert scores(arb, "second.jsonl", "v3")["MRR"] == 1


@pytest.mark.parametrize(("verdict", "inherited"), [("", 1), ("noisy", 0), ("leaked", 0)])
def test_a_pooled_sample_stays_as_it_was_unless_it_is_rejected(arb, pooled, verdict, inherited):
    """The verdict that let it into the parent is in the same log, and says nothing of the pool."""
    fill_in(arb, pooled, "--auditor", "bob", verdict=verdict)
    flags = ("--parent", "v2", "--log", "log.jsonl", "--allow-unaudited", "--dry-run", "--json")
    frozen = arb("freeze", "v3", pooled, *flags).json
    assert (frozen["inherited"], frozen["entering"]) == (inherited, [])
    assert frozen["left_out"] == ({verdict: 1} if verdict else {})


def test_a_run_from_before_a_pool_is_not_set_beside_one_from_after_it(arb, pooled):
    scores(arb, "second.jsonl", "v2", "--out", "old_summary.json")
    fill_in(arb, pooled, "--auditor", "bob", supporting=HELPS)
    arb("freeze", "v3", pooled, "--parent", "v2", "--log", "log.jsonl")
    now = scores(arb, "second.jsonl", "v3", "--out", "new_summary.json")["MRR"]
    assert "other supporting files" in arb("compare", "old_summary.json", "new_summary.json", code=1).err
    arb("add-run", "v3", "old_summary.json", "--name", "old", "-j", 1)
    assert json.loads(Path("eval/v3/old_summary.json").read_text())["metrics"]["overall"]["MRR"] == now == 0.5


def test_a_mistyped_file_and_a_missing_parent_are_refused(arb, pooled):
    assert "not among pooled_files" in fill_in(arb, pooled, more_gold="tests/test_z.py", code=1).err
    assert "--parent" in arb("freeze", "v3", pooled, "--allow-unaudited", code=2).err


def test_a_spot_check_gives_the_precision_of_hard_samples_apart(arb, sample):
    rows = [sample("Charge schools less"), sample("Round every total up", related_tests=["tests/test_a.py"])]
    samples = write_rows(Path("samples.jsonl"), rows)
    arb("audit", "spot-check", samples, "--out", "spot.jsonl")
    fill_in(arb, "spot.jsonl", corrected_gold="tests/test_a.py")
    status = arb(
        "audit", "status", samples, "--log", "log.jsonl", "--spot-check", "spot.jsonl", "--json"
    ).json
    assert status["precision"] == {"hard": {"checked": 1, "right": 0}, "other": {"checked": 1, "right": 1}}


def test_a_sheet_that_a_model_filled_in_can_be_said_to_be_so_afterwards(arb, sample):
    samples = write_rows(Path("samples.jsonl"), [sample("Charge schools less")])
    assert "verdicts of a person, ada" in fill_in(arb, samples, "--auditor", "ada").out
    fill_in(arb, samples, "--auditor", "ada", "--kind", "model")
    arb("freeze", "v1", samples, "--log", "log.jsonl")
    assert json.loads(Path("benchmark/v1/manifest.json").read_text())["labels"] == {"model": 1}
