import json
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from curation.corpus.chunk_files import ChunkRenderer
from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Document, Snapshot
from curation.samples.sample import SnapshotRef

texts = st.lists(st.sampled_from(["def a():", "class B", "\n", "%b", '"', "é"]), min_size=1).map("".join)
trees = st.dictionaries(st.sampled_from(["a.py", "%d.py", "é.md"]), texts)
commits = st.sampled_from(["a" * 40, "b" * 40, "c" * 7, "d" * 64])


def plainly_written(snapshot):
    for path, document in snapshot.files.items():
        for chunk in document.chunks:
            place = {"repo": snapshot.ref.repo, "base_commit": snapshot.ref.commit, "path": path}
            row = {"chunk_id": snapshot.chunk_id(path, chunk), **place, **chunk._asdict()}
            yield json.dumps(row, ensure_ascii=False, sort_keys=True).encode() + b"\n"


@given(trees, st.lists(st.tuples(commits, trees), min_size=1, max_size=3), st.sampled_from([1, 2, 64]))
def test_lines_that_are_pieced_together_are_those_that_json_would_write(files, changes, files_per_block):
    renderer = ChunkRenderer("published", "corpus")
    for commit, changed in changes:
        documents = {
            path: Document.of(text, profile_named().chunk(text, ""), text)
            for path, text in (files | changed).items()
        }
        snapshot = Snapshot(SnapshotRef("acme/shop", commit), documents)
        expected = list(plainly_written(snapshot))
        with patch("curation.corpus.chunk_files._FILES_PER_BLOCK", files_per_block):
            chunk_file = renderer.chunk_file(snapshot)
            assert b"".join(chunk_file.blocks) == b"".join(expected)
        assert chunk_file.size == sum(map(len, expected))
        assert chunk_file.row["chunk_count"] == len(expected)
