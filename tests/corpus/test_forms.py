import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from curation.core.jsonl import dumps
from curation.core.records import from_json, to_json
from curation.core.schemas import violations
from curation.corpus.chunk_files import ChunkLine
from curation.corpus.profiles.published import Published
from curation.samples.sample import stable_id
from tests.support.samples import read_rows, row, write_rows

SAMPLES = ("--derived", "work/benchmark/v1")
pytestmark = pytest.mark.usefixtures("workspace")


def scores(arb, *flags, code=0):
    outcome = arb("eval-baseline", *SAMPLES, "--out", "e/x_summary.json", *flags, code=code)
    return outcome if code else read_rows(Path("e/x_details.jsonl"))


def first_chunk_file(arb):
    return Path(arb("build-corpus", *SAMPLES, "--out", "c").json["outputs"][0]["chunks_path"])


def test_chunk_files_are_written_as_published(arb):
    for line in first_chunk_file(arb).read_text().splitlines():
        chunk = json.loads(line)
        assert line == json.dumps(chunk, ensure_ascii=False, sort_keys=True)
        parts = ("repo", "base_commit", "path", "kind", "symbol", "start_line", "end_line")
        assert chunk["chunk_id"] == stable_id(*map(chunk.get, parts))
        assert not list(violations("chunk", chunk))
        assert line == dumps(to_json(from_json(ChunkLine, chunk)))


def test_git_and_both_forms_score_alike_even_with_the_repository_gone(arb):
    from_git = scores(arb)
    counts = [
        [(r["chunk_count"], r["symbol_count"]) for r in arb("build-corpus", *SAMPLES, *flags).json["outputs"]]
        for flags in (("--out", "c"), ("--out", "p", "--format", "packed"))
    ]
    shutil.rmtree("shop")
    shutil.rmtree("cache")
    shutil.move("c", "moved")
    assert scores(arb, "--corpus", "moved") == scores(arb, "--corpus", "p") == from_git
    assert counts[0] == counts[1]
    assert pq.read_table("p/files.parquet").num_rows == 9
    assert pq.read_table("p/snapshots.parquet").num_rows == 21


def test_each_blob_is_chunked_once_and_a_rerun_writes_only_what_is_lacking(arb, monkeypatch):
    chunked = []
    chunk = Published.chunk

    def recording_chunk(self, text, dialect):
        chunked.append(text)
        return chunk(self, text, dialect)

    monkeypatch.setattr(Published, "chunk", recording_chunk)
    lost = first_chunk_file(arb)
    before = {path: (path.stat().st_ino, path.read_bytes()) for path in lost.parent.iterdir()}
    lost.write_text("cut")
    first_chunk_file(arb)
    assert len(chunked) == len(set(chunked)) == 9
    assert lost.read_bytes() == before.pop(lost)[1]
    assert all(path.stat().st_ino == inode for path, (inode, _) in before.items())


@pytest.mark.parametrize("cut", [lambda b: b[:-20], lambda b: b[: b.rindex(b"\n", 0, -1) + 1], lambda b: b""])
def test_a_truncated_chunk_file_is_named_even_after_a_good_run(arb, cut):
    path = first_chunk_file(arb)
    scores(arb, "--corpus", "c")
    path.write_bytes(cut(path.read_bytes()))
    assert path.name in scores(arb, "--corpus", "c", code=1).err


def test_a_truncated_table_is_named(arb):
    arb("build-corpus", *SAMPLES, "--out", "p", "--format", "packed")
    Path("p/files.parquet").write_bytes(Path("p/files.parquet").read_bytes()[:-9])
    assert "files.parquet: not a whole table" in scores(arb, "--corpus", "p", code=1).err


def test_a_missing_commit_fails_unless_skips_are_allowed(arb, workspace, rows):
    write_rows(workspace / "benchmark/v1/samples.jsonl", [*rows, row("lost")])
    built = arb("build-corpus", *SAMPLES, "--out", "c", code=1)
    assert [(r["base_commit"], r["status"]) for r in built.json["missing"]] == [("a" * 40, "missing_commit")]
    assert "samples.jsonl:5: sample lost: cannot be scored" in scores(arb, "--corpus", "c", code=1).err
    summary = arb("eval-baseline", *SAMPLES, "--corpus", "c", "--allow-skips").json
    assert (summary["evaluated"], summary["skipped"]) == (4, {"missing_corpus": 1})
