from hypothesis import given
from hypothesis import strategies as st

from curation.corpus.syntax import _all_definitions, _definitions_below, _parsed

PIECES = {
    "python": [
        "def f():\n    pass",
        "class A:\n    def g(self): ...",
        '"""',
        "@cached",
        "else: pass",
        "x = (",
    ],
    "go": ["func f() {}", "type T struct {", "}", "var s = `", "`", "/*", "*/", "// note"],
    "rust": ["fn f() {}", "mod m {", "}", "#[test]", 'const S: &str = "', '";', "/*", "*/"],
    "javascript": ["const f = () => 1", "class A { m() {} }", "function g() {", "}", "x = `", "`", "(2)"],
}
sources = st.sampled_from(list(PIECES)).flatmap(
    lambda dialect: st.tuples(
        st.just(dialect),
        st.lists(st.tuples(st.sampled_from(PIECES[dialect]), st.sampled_from(["\n", "\n\n", "\n\n\n"]))),
    )
)


@given(sources)
def test_parsing_block_by_block_finds_what_parsing_the_whole_does(source):
    dialect, pieces = source
    text = "".join(piece + gap for piece, gap in pieces)
    assert _all_definitions(text, dialect) == _definitions_below(_parsed(text, dialect), dialect)
