import pytest

from tests.support.samples import row, write_rows

FIX = "b" * 40
ERRORS = [
    ({k: v for k, v in row().items() if k != "repo"}, "repo: is required"),
    ({k: v for k, v in row().items() if k != "version"}, "version: is required"),
    (row() | {"task_type": "guess"}, "task_type: 'guess' is not one of"),
    (row() | {"base_commit": "c" * 40}, "candidate_corpus.base_commit"),
    (row() | {"base_commit": "--upload-pack=x"}, "is not a commit id"),
    (row() | {"gold": {}}, "there is no gold"),
    (row() | {"gold": {"related_tests": [7]}}, "gold.related_tests.0: 7 is not a path"),
    (row(text=f"See {FIX}", more_gold={"fix_commit": FIX}), "holds the fix commit"),
    (row(text="diff --git a/x b/x"), "patch header"),
]
WARNINGS = [
    (row(text="Update test_shipping.py"), "names the gold file tests/test_shipping.py"),
    (row(more_gold={"negative_distractors": ["tests/test_shipping.py"]}), "listed as a distractor too"),
    (row(task="trace2code", text='File "/home/ada/src/x.py", line 1'), "home folder"),
    (row() | {"query": {"pr_title": "Only a title"}}, "query.pr_body: is required"),
]


@pytest.mark.parametrize(("bad", "message"), ERRORS)
def test_errors_name_line_id_and_field(arb, tmp_path, bad, message):
    [report] = arb("validate", write_rows(tmp_path / "f.jsonl", [row("fine"), bad]), code=1).json
    assert (report["total"], report["invalid"], list(report["errors_by_id"])) == (2, 1, ["s1"])
    assert report["errors_by_id"]["s1"][0].startswith("line 2: ")
    assert message in report["errors_by_id"]["s1"][0]


@pytest.mark.parametrize(("published", "message"), WARNINGS)
def test_what_published_rows_may_do_new_ones_may_not(arb, tmp_path, published, message):
    path = write_rows(tmp_path / "f.jsonl", [published])
    assert message in arb("validate", path).json[0]["warnings_by_id"]["s1"][0]
    assert message in arb("validate", "--strict", path, code=1).json[0]["errors_by_id"]["s1"][0]


def test_a_longer_name_is_no_leak(arb, tmp_path):
    path = write_rows(
        tmp_path / "f.jsonl", [row(task="trace2code", text="tests/test_core.py fails", gold=["a/core.py"])]
    )
    assert arb("validate", "--strict", path).json[0]["problems"] == []


def test_a_duplicate_id_counts_within_a_file_only(arb, tmp_path):
    arb("validate", write_rows(tmp_path / "a.jsonl", [row()]), write_rows(tmp_path / "b.jsonl", [row()]))
    [report] = arb("validate", write_rows(tmp_path / "c.jsonl", [row(), row()]), code=1).json
    assert "duplicate id" in report["errors_by_id"]["s1"][0]


def test_a_missing_or_empty_file_is_an_error(arb, tmp_path):
    reports = arb("validate", tmp_path / "gone.jsonl", write_rows(tmp_path / "empty.jsonl", []), code=1).json
    assert "No such file" in reports[0]["errors_by_id"]["file"][0]
    assert reports[1]["errors_by_id"] == {"file": ["the file holds no samples"]}


def test_gold_must_be_in_the_corpus_where_one_is_at_hand(arb, tmp_path, rows):
    absent = row("absent", gold=["shop/__init__.py"], commit=rows[0]["base_commit"])
    path = write_rows(tmp_path / "f.jsonl", [*rows, absent])
    arb("build-corpus", path, "--out", "c")
    for flags in (["--strict"], ["--corpus", "c"], ["--repos-dir", "repos"]):
        [report] = arb("validate", path, *flags, code=1).json
        assert (list(report["errors_by_id"]), report["gold_checked"]) == (["absent"], 5)
    assert list(arb("validate", path).json[0]["warnings_by_id"]) == ["absent"]


def test_a_published_row_without_gold_needs_no_version(arb, tmp_path):
    published = row(task="abstention", gold=())
    del published["version"]
    [report] = arb("validate", write_rows(tmp_path / "f.jsonl", [published])).json
    assert report["warnings_by_id"] == {}


def test_every_malformed_row_is_counted_but_late_ones_are_explained_briefly(arb, tmp_path):
    path = write_rows(tmp_path / "f.jsonl", [{"id": f"s{number}"} for number in range(400)])
    [report] = arb("validate", path, code=1).json
    assert report["invalid"] == 400
    assert len(report["errors_by_id"]["s0"]) > len(report["errors_by_id"]["s399"]) >= 1
