import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.core import jsonl
from curation.core.errors import DataError

ROWS = [{"id": "é\u2028", "n": 12345678901234567890123}, {"id": "b", "list": [1, {"x": None}]}]
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\n \n\n").encode(),
        CLEAN.replace("\n", "\n\ufeff").encode(),
        CLEAN.rstrip().encode(),
        json.dumps(ROWS).encode(),
        json.dumps(ROWS, indent=2).encode(),
        "".join(json.dumps(row, indent=2) + "\n" for row in ROWS).encode(),
    ],
)
def test_files_as_people_save_them_read_as_clean_ones(tmp_path, content):
    (tmp_path / "f").write_bytes(content)
    assert [record.value for record in jsonl.read_records(tmp_path / "f")] == ROWS


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "cut', "not valid JSON"),
        ('{"id": 1', "not valid JSON"),
        ("7", "expected a JSON object"),
        ('{"a": 1, "a": 2}', "duplicate key 'a'"),
        ('{"a": NaN}', "not a finite number"),
        ('{"a": 1e999}', "not a finite number"),
        ('{"a": "\\ud83d"}', "surrogate"),
        ('{"a":' + "[" * 64 + "]" * 64 + "}", "nested more than 64"),
        ('{"a":' + "[" * 100_000, "nested more than 64"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named_and_the_rest_is_still_read(bad, cause):
    errors = []
    records = list(jsonl.parse_records(f'{{"id": 1}}\n\n{bad}\n{{"id": 2}}\n', Path("f"), errors.append))
    assert [(record.line, record.value["id"]) for record in records] == [(1, 1), (4, 2)]
    assert [(error.line, cause in error.cause) for error in errors] == [(3, True)]


def test_an_overlong_record_is_refused(monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_RECORD_CHARS", 10)
    with pytest.raises(DataError, match="f:1: the record is over the limit"):
        list(jsonl.parse_records('{"id": "0123456789"}', Path("f")))


def test_bytes_that_are_not_utf8_name_their_line(tmp_path):
    (tmp_path / "f").write_bytes(b'{}\n{"a": "\xe9"}\n')
    with pytest.raises(DataError, match="f:2: the text is not valid UTF-8"):
        list(jsonl.read_records(tmp_path / "f"))


@given(st.lists(st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.booleans()))))
def test_what_is_written_reads_back(rows):
    assert [record.value for record in jsonl.parse_records(jsonl.lines(rows), Path("f"))] == rows


@given(st.text('{}[]",:1a\\ \n'))
def test_any_text_gives_records_or_a_data_error(text):
    errors = []
    records = list(jsonl.parse_records(text, Path("f"), errors.append))
    assert all(json.loads(record.text) == record.value for record in records)
    assert all(error.line for error in errors)
