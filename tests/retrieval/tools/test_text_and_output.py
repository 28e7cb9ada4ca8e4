import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.retrieval.tools.definition import OutputForm, QueryForm, presets, read_tool_file
from curation.retrieval.tools.output import NonsenseError, read_hits
from curation.retrieval.tools.query_text import query_text
from curation.samples.sample import Sample, Span
from tests.support.samples import row

PATHS = {"a.py", "src/b c.py", "odd:1"}


def hits(output, **form):
    return read_hits(output, OutputForm(**form), checkout="/tree", paths=PATHS)


def test_lines_hold_paths_and_spans():
    output = (
        "Found 5 results:\r\n./a.py\r\n/tree/src/b c.py:3:x = 1\n\x1b[1ma.py\x1b[0m:4-9\nodd:1\ngone.py\n--\n"
    )
    assert hits(output) == ["a.py", Span("src/b c.py", 3, 3), Span("a.py", 4, 9), "odd:1", "gone.py"]


def test_json_is_one_value_or_one_a_line():
    result = {"at": {"file": "a.py"}, "start_line": 2, "end_line": 5}
    assert hits(json.dumps([result, "odd:1"], indent=2), format="json", path="at.file") == [
        Span("a.py", 2, 5),
        "odd:1",
    ]
    assert hits('{"path": "a.py"}\n{"path": "odd:1"}', format="json") == ["a.py", "odd:1"]
    assert hits('{"hits": []}', format="json", results="hits") == []


def test_a_pattern_picks_paths_out_of_prose():
    assert hits(
        "## 1. a.py (line 7)\ntext", pattern=r"^## \d+\. (?P<path>\S+) \(line (?P<start_line>\d+)"
    ) == [Span("a.py", 7, 7)]


@given(st.text('a.py:019-{}[]", \n/²'), st.sampled_from(["lines", "json"]))
def test_any_output_is_hits_or_nonsense(output, format):
    with suppress(NonsenseError):
        for hit in hits(output, format=format):
            assert isinstance(hit, str) or 1 <= hit.start_line <= hit.end_line


def test_the_text_has_the_prose_and_the_given_files_and_keywords_lead_with_the_title():
    query = Sample(row(task="comment2context", text="Use the discount here\nas in round_cents too")).query
    assert (
        query_text(query, QueryForm())
        == "Use the discount here\nas in round_cents too\n\nTotal a basket\n\nshop/basket.py"
    )
    assert (
        query_text(query, QueryForm(form="keywords", separator="|"))
        == "discount|basket|round_cents|too|Total"
    )


@given(st.text(), st.integers(1, 60), st.sampled_from(["text", "keywords"]))
def test_the_text_is_always_a_safe_argument_within_its_limit(text, limit, form):
    made = query_text(Sample(row(text=text)).query, QueryForm(form=form, max_chars=limit))
    assert len(made) <= limit
    assert "\0" not in made
    assert not made.startswith("-")


@pytest.mark.parametrize("name", ["aider", "ripgrep", "semble", "semble-mcp", "zoekt"])
def test_each_preset_says_how_to_install_its_program(name):
    assert read_tool_file(presets()[name]).install


def test_no_hit_is_lost_to_another_form_or_to_a_file_that_matches_everywhere():
    def hits(output, **form):
        return read_hits(output, OutputForm(**form), checkout="/tree", paths={"a.py", "b.py"})

    assert hits("a.py:def f():\nb.py:12") == ["a.py", Span("b.py", 12, 12)]
    assert hits("".join(f"a.py:{line}\n" for line in range(1, 6000)) + "b.py")[-1] == "b.py"
    assert hits('{"hits": null}', format="json", results="hits") == []
