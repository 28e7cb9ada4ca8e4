import hashlib

import pytest

from curation.core.errors import DataError
from curation.samples.reading import load_samples
from curation.samples.sample import Sample, stable_id
from curation.samples.task import tasks
from tests.support.samples import row, write_rows


@pytest.mark.parametrize(
    ("task", "gold", "scored"),
    [
        ("code2test", {"related_tests": ["t"], "root_cause_files": ["r"]}, ["t"]),
        ("code2test", {"related_tests": ["t"], "files": ["f", "f"]}, ["f"]),
        (
            "comment2context",
            {"must_context_files": [{"path": "m", "evidence": []}], "context_files": ["c"]},
            ["m"],
        ),
        ("comment2context", {"must_context_files": [], "context_files": ["c"]}, ["c"]),
        ("comment2context", {"root_cause_files": ["r"], "related_tests": ["t"]}, ["r"]),
        ("trace2code", {"root_cause_files": [], "related_tests": ["t"]}, ["t"]),
        ("abstention", {"files": [], "no_gold": True}, []),
    ],
)
def test_which_gold_is_scored(task, gold, scored):
    assert Sample(row(task=task) | {"gold": gold}).gold_files == scored


def test_an_id_is_the_start_of_a_sha256():
    assert stable_id("a", 1) == hashlib.sha256(b"a\x1f1").hexdigest()[:24]


def test_an_unknown_task_is_refused_with_every_known_one(arb, tmp_path):
    path = write_rows(tmp_path / "f.jsonl", [row() | {"task_type": "guess"}])
    message = f"task_type: 'guess' is not one of {', '.join(tasks())}"
    assert message in arb("validate", path, code=1).out
    assert message in arb("audit", "export", path, "--out", "sheet.csv", code=1).err


def test_a_row_in_two_files_counts_once_unless_it_differs(tmp_path):
    first, second = (
        write_rows(tmp_path / "a.jsonl", [row()]),
        write_rows(tmp_path / "b.jsonl", [row(), row("s2")]),
    )
    assert [sample.id for sample in load_samples([tmp_path])] == ["s1", "s2"]
    write_rows(second, [row(text="other")])
    with pytest.raises(DataError, match=r"b.jsonl:1: sample s1: the id is already used at .*a.jsonl:1"):
        load_samples([first, second])
