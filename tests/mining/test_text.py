import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.mining.comments import why_not_a_request
from curation.mining.edits import changed_names, is_substantive, turned_names
from curation.mining.links import Edit
from curation.mining.moves import only_moved_or_renumbered
from curation.mining.text import MAX_TEXT_CHARS, clean_text, clean_title, template_lines
from curation.repos.diffs import parse_hunks


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("- keeps\r\n+ bullets\r\n\r\n\r\nand prose", "- keeps\n+ bullets\n\nand prose"),
        ("<!-- Describe it -->\nWhy<!-- never closed", "Why"),
        ("## Summary\nWhy\n## Checklist\n- [x] Tests\n- [ ] Docs", "## Summary\nWhy"),
        ("Why\n\nCo-authored-by: A <a@b.org>\nChange-Id: I1", "Why"),
        ("Try:\n```suggestion\nx = 1\n```\nok", "Try:\nok"),
        ("Try:\n```\n--- a/x\n+++ b/x\n```", "Try:"),
        ("See\ndiff --git a/x b/x\n@@ -1 +1 @@\n-a\n+b\n\nThen prose", "See\nThen prose"),
        ("Run:\n```py\n- x\n```", "Run:\n```py\n- x\n```"),
        ("Why\n## Summary by CodeRabbit\n- noise", "Why"),
        ("Why\n--HG--\nextra : convert_revision : svn%3A1", "Why"),
        ("Please read the guide first!\nWhy", "Why"),
    ],
)
def test_cleaning(text, clean):
    assert clean_text(text, template_lines("Please read the guide first.")) == clean


@given(
    st.lists(
        st.sampled_from(["```", "diff", "<!--", "-->", "# h", "\n", "\n", "- a", "--- a/x", "é", "x" * 900])
    )
)
def test_cleaned_text_is_bounded_and_has_no_patch_line(pieces):
    clean = clean_text("".join(pieces))
    assert len(clean) <= MAX_TEXT_CHARS
    assert not any(line.startswith("--- a/") for line in clean.splitlines())


@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        ("nit: could this name be a little shorter?", "nit"),
        ("LGTM, this reads well to me now", "approval"),
        ("Why?", "too_little_text"),
        ("What a pity that we carry this around. Nothing to do here, you should know.", "asks_nothing"),
        ("This is the part that computes the fee for parcels.", "asks_nothing"),
        ("Nice, but shouldn't the basket round the same way?", None),
        ("Add a test for parcels without a weight.", None),
    ],
)
def test_which_comments_ask_for_something(comment, reason):
    assert why_not_a_request(comment) == reason


@pytest.mark.parametrize(
    ("patch", "matters"),
    [
        ('-return "utf-8"\n+return "latin-1"', True),
        ("-        return total\n+    return total", True),
        ("-mod = load(a)\n+mod = find(a)", True),
        ("-x = a + b * c\n+x = (a + b) * c", True),
        ('-s.split(",")\n+s.split(";")', True),
        ("-lock.release()\n@@ -9 +9 @@\n+lock.release()", True),
        ("-f(a, 'b')\n+f(\n+    a,\n+    \"b\",\n+)", False),
        ('-\t"os"\n+\tstdio "io"\n+mod tests;', False),
    ],
)
def test_which_edits_change_behaviour(patch, matters):
    assert is_substantive("a.py", parse_hunks(f"@@ -1 +1 @@\n{patch}\n")) == matters


@pytest.mark.parametrize(
    ("path", "before", "after", "matters"),
    [
        ("a.py", "return total // size", "return total // size + 1", True),
        ("a.py", "    * rate", "    * other_rate", True),
        ("a.go", "return total // all of it", "return total // the sum", False),
        ("a.js", "a === 'null'", "a === null", True),
        ("a.py", "args = (name)", "args = (name,)", True),
        ("a.py", 'sign = "a # b"', 'sign = "a # c"', True),
        ("a.go", 'url := "a // b"', 'url := "a // c"', True),
        ("a.js", "const total = f(a, b)", "const total = f(a, b);", False),
        ("a.js", "a === 'null'", 'a === "null"', False),
    ],
)
def test_comments_are_those_of_the_files_language_and_quotes_make_a_string(path, before, after, matters):
    assert is_substantive(path, parse_hunks(f"@@ -1 +1 @@\n-{before}\n+{after}\n")) == matters


@pytest.mark.parametrize(("path", "names"), [("a.py", {"page_size", "row_count"}), ("a.go", set())])
def test_names_after_a_floor_division_are_code(path, names):
    hunks = parse_hunks("@@ -1 +1 @@\n-n = t // page_size\n+n = t // row_count\n")
    assert changed_names(hunks, path) == names
    assert turned_names(hunks, path) == names
    assert Edit(path, path, False, hunks[0]).names == names


def test_lines_that_differ_after_a_floor_division_have_not_moved():
    removed = parse_hunks("@@ -1,3 +0,0 @@\n-a = t // 1\n-b = t // 2\n-c = t // 3\n")
    added = parse_hunks("@@ -0,0 +1,3 @@\n+a = t // x\n+b = t // y\n+c = t // z\n")
    assert not only_moved_or_renumbered("a.py", {"a.py": removed, "b.py": added}, is_source=True)
    assert only_moved_or_renumbered("a.go", {"a.go": removed, "b.go": added}, is_source=True)


@pytest.mark.parametrize(
    "text",
    [
        "A `<!--` opens a comment.\nIt is never closed.",
        "```python\n# expected: 3\n# actual: 4\n```",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert clean_text(text) == text


def test_an_underline_of_nine_dashes_does_not_end_the_text():
    assert clean_text("Traceback\n---------\nValueError") == "Traceback\nValueError"
    assert clean_text("Mend it\n\n---------\n\nAn appendix") == "Mend it"


@pytest.mark.parametrize(
    "title", ["cc: Fix a crash in the layer tree", "group-by: keep null keys", "order-by: sort nulls last"]
)
def test_a_scope_does_not_make_a_title_a_trailer(title):
    assert clean_title(title) == title
