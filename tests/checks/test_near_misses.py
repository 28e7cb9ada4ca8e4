"""Files that are nearly right give the clean result, or a message that names the cause."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from curation.core import files, jsonl
from curation.core.errors import DataError
from tests.support.samples import read_rows, write_rows

DOCUMENTS = [{"_id": "d1", "text": "red apples grow"}, {"_id": "d2", "text": "blue whales swim"}]
QUERIES = [{"_id": "q1", "text": "red apples"}]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_a_recipe_counts_however_its_folder_spells_the_version(arb, rows):
    write_rows(Path("benchmark/v1_1/samples.jsonl"), rows)
    write("releases/V1.1/release.toml", "[gates]\nmax_repo_share = 0.5\n")
    assert "max_repo_share" in arb("health", "v1_1", code=1).err
    write("releases/v1_1/release.toml", "")
    assert "is a recipe of the same version" in arb("health", "v1.1", code=1).err


def test_a_recipe_of_another_name_is_not_passed_over(arb, rows):
    write_rows(Path("benchmark/v1/samples.jsonl"), rows)
    write("releases/v1/release.toml.txt", "")
    assert "Call it release.toml" in arb("release", "v1", code=1).err


@pytest.fixture
def kept(arb, rows):
    def call(keep_list, code=0):
        write_rows(Path("s.jsonl"), rows)
        outcome = arb(
            "eval", "size", "s.jsonl", "--keep-list", keep_list, "--out", "a_summary.json", code=code
        )
        return outcome.err if code else [each["sample_id"] for each in read_rows(Path("a_details.jsonl"))]

    return call


def test_a_keep_list_may_have_other_case_and_stray_spaces(kept):
    entries = [{"Sample_ID": "ship ", "Verdict": " Valid"}, {"sample_id": "cents", "VERDICT": "invalid"}]
    assert kept(write_rows(Path("k.jsonl"), entries)) == ["ship"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"sample_id": "cents", "verdict": "vaild"}, "k.jsonl:2: the verdict 'vaild' would drop"),
        ({"sample_id": "cents", "verdit": "noisy"}, "k.jsonl:2: the row has 'verdit' but no 'verdict'"),
        ({"sample_id": "ship", "verdict": "noisy"}, "k.jsonl:2: line 1 says the opposite"),
    ],
)
def test_a_doubtful_keep_list_is_refused(kept, second, message):
    assert message in kept(write_rows(Path("k.jsonl"), [{"sample_id": "ship"}, second]), code=1)


def test_a_verdict_log_keeps_what_its_last_verdicts_accept(kept):
    def line(sample_id, verdict, day):
        said = {"sample_id": sample_id, "verdict": verdict, "time": f"2024-01-0{day}T00:00:00Z"}
        return said | {"schema_version": 1, "digest": "d", "auditor": "ada", "auditor_kind": "human"}

    log = [
        line("ship", "valid", 1),
        line("ship", "noisy", 2),
        line("cents", "valid", 2),
        line("cents", "noisy", 1),
    ]
    assert kept(write_rows(Path("log.jsonl"), log)) == ["cents"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([{"rank": 3}, {"rank": 1}, {"rank": 2}], 1),
        ([{"score": 0.2}, {"score": 0.9}, {"score": 0.1}], 1),
        ([{"score": 0.1}, {"score": 0.2}, {"score": 0.3}], "the scores rise along every list"),
        ([{"rank": 2}, {"rank": 1}, {}], "only some entries have a rank"),
    ],
)
def test_ranks_and_scores_decide_a_runs_order(arb, rows, values, expected):
    paths = ("README.md", "tests/test_shipping.py", "LICENSE")
    entries = [{"path": path} | value for path, value in zip(paths, values, strict=True)]
    write_rows(Path("run.jsonl"), [{"sample_id": "ship", "ranked_files": entries}])
    score = (
        "score",
        "run.jsonl",
        "--derived",
        write_rows(Path("s.jsonl"), rows[:1]),
        "--out",
        "a_summary.json",
    )
    if expected == 1:
        assert arb(*score, "--json").json["metrics"]["overall"]["MRR"] == 1
    else:
        assert expected in arb(*score, code=1).err


@pytest.fixture
def graded(arb):
    def call(qrels, documents=DOCUMENTS, queries=QUERIES, code=0):
        write_rows(Path("set/corpus.jsonl"), documents)
        write_rows(Path("set/queries.jsonl"), queries)
        write("set/qrels/test.tsv", qrels.replace(" ", "\t"))
        return arb("eval-graded", "./set", "--json", code=code)

    return call


def test_judgements_that_do_not_fit_their_collection_are_named(graded):
    assert "not in the corpus, and count as not found: gone (for q1)" in graded("q1 gone 1").err
    assert "not among the queries, and are not scored: q9" in graded("q1 d1 1\nq9 d1 1").err
    assert "test.tsv:2: duplicate judgement of d1" in graded("q1 d1 1\nq1 d1 2", code=1).err
    assert "the grade 0.5 is not a whole number" in graded("q1 d1 0.5", code=1).err
    twice = [*DOCUMENTS, {"_id": "d1", "text": "other"}]
    assert "corpus.jsonl:3: duplicate document id d1" in graded("q1 d1 1", twice, code=1).err
    assert graded("q1 d1 1\nq1 d1 1.0", DOCUMENTS * 2).err == ""


def test_negative_grades_and_colliding_ids_are_scored_rightly(graded):
    assert graded("q1 d1 -2\nq1 d2 1").json["tasks"]["set"]["metrics"]["hard_negative_first"] == 1
    alike = graded("d1 d1 1", queries=[{"_id": "d1", "text": "red apples"}])
    assert alike.json["tasks"]["set"]["metrics"]["MRR@1"] == 1


@pytest.mark.parametrize("their_repo", ["former/shop", "former/market"])
def test_overlap_is_found_after_a_rename(arb, rows, their_repo):
    rows[3]["metadata"] = {"pr": 7}
    theirs = {"repo": their_repo, "patch": "--- a/shop/shipping.py\n", "base_commit": rows[0]["base_commit"]}
    unrelated = theirs | {"instance_id": "else__where-7", "repo": "else/where", "base_commit": "b" * 40}
    write_rows(Path("theirs.jsonl"), [unrelated, theirs | {"instance_id": "former__x-7"}])
    inputs = (write_rows(Path("a.jsonl"), rows[:2]), write_rows(Path("b.jsonl"), rows[2:]))
    report = arb("health", *inputs, "--against", "theirs.jsonl", "--json").json
    assert (report["samples"], report["overlap"]) == (4, {"theirs.jsonl": {"customs": "former__x-7"}})
    [finding] = [each for each in report["findings"] if "theirs.jsonl" in each["what"]]
    assert (finding["samples"], "--retire" in finding["remedy"]) == (["customs"], True)


def test_no_more_than_the_limit_of_a_record_is_parsed(monkeypatch):
    parsed = []
    decode = jsonl._DECODER.raw_decode
    monkeypatch.setattr(jsonl, "MAX_RECORD_CHARS", 10_000)
    monkeypatch.setattr(jsonl._DECODER, "raw_decode", lambda text: parsed.append(len(text)) or decode(text))
    for text in (json.dumps({"a": ["x"] * 9_000}), json.dumps([{"a": "x" * 30_000}], indent=1)):
        write("big.json", text)
        with pytest.raises(DataError, match="over the limit"):
            list(jsonl.read_records(Path("big.json")))
    assert max(parsed) == 10_000

    # A malformed row costs the same wherever it stands.
    parsed.clear()
    errors = []
    write("bad.jsonl", '{"id": oops}\n' * 2_000)
    list(jsonl.read_records(Path("bad.jsonl"), errors.append))
    assert (len(parsed), max(parsed)) == (2_000, 4_096)
    assert "(line 2000, column 8)" in errors[-1].cause


def test_a_pipe_is_held_to_the_limit_of_a_file(monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 100)

    def read(size):
        with subprocess.Popen(
            [sys.executable, "-c", f"print('x' * {size})"], stdout=subprocess.PIPE
        ) as writer:
            return files.read_text(Path(f"/dev/fd/{writer.stdout.fileno()}"))

    assert read(50) == "x" * 50 + "\n"
    with pytest.raises(DataError, match="over the limit"):
        read(200)
