"""The parsers of what Gerrit stores, on made-up input."""

import json
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from curation.mining.sources.gerrit.notes import parse_note
from curation.mining.sources.gerrit.reviews import parse_footers

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
STORED = st.fixed_dictionaries(
    {
        "key": st.fixed_dictionaries(
            {
                "uuid": st.text(),
                "filename": st.sampled_from(["a/b.go", "/COMMIT_MSG"]),
                "patchSetId": st.integers(1, 99),
            }
        ),
        "author": st.fixed_dictionaries({"id": st.integers(1)}),
        "writtenOn": st.just("2024-03-01T10:00:00Z"),
        "message": st.text(),
        "lineNbr": st.integers(0, 999),
    },
    optional={"side": st.integers(-1, 1), "parentUuid": st.text(), "unknownField": ANY_JSON},
)


def note_of(comments):
    return parse_note(json.dumps({"comments": comments}).encode())


@given(st.lists(STORED, max_size=4))
def test_every_comment_is_read_as_it_was_written(stored):
    note = note_of(stored)
    assert note.unreadable == 0
    for written, read in zip(stored, note.comments, strict=True):
        assert (read.uuid, read.message) == (written["key"]["uuid"], written["message"])
        assert read.line == (written["lineNbr"] or None)
        assert read.on_parent == (written.get("side", 1) != 1)
        assert not read.path.startswith("/")


@given(
    STORED, st.sampled_from(["key", "author", "writtenOn", "message", "lineNbr", "range", "tag"]), ANY_JSON
)
def test_a_damaged_field_costs_at_most_its_comment(stored, field, value):
    note = note_of([stored | {field: value}, stored])
    assert len(note.comments) + note.unreadable == 2
    assert note.comments[-1] == note_of([stored]).comments[0]
    assert all(comment.message.encode() is not None for comment in note.comments)


@given(st.binary() | ANY_JSON.map(lambda value: json.dumps({"comments": value}).encode()))
def test_no_bytes_raise(content):
    assert parse_note(content).comments == []


@given(STORED)
def test_the_old_form_of_times_is_read(stored):
    [comment] = note_of([stored | {"writtenOn": "Mar 1, 2017 2:03:04 PM"}]).comments
    assert comment.written_at == datetime(2017, 3, 1, 14, 3, 4, tzinfo=UTC)


@given(st.lists(st.sampled_from(["Status: merged", "Commit: abc", "\n", "\n\n", "words"])))
def test_what_people_write_is_never_a_footer(pieces):
    assert parse_footers(f"Update\n\n{''.join(pieces)}\n\nPatch-set: 2\n") == {"patch-set": "2"}
