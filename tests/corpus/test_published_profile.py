import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.corpus.filters import is_code, is_test
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Chunk
from curation.corpus.symbols import symbol_of
from curation.samples.sample import SnapshotRef


@pytest.mark.parametrize(
    ("line", "symbol"),
    [
        ("  async def go (x):", "go"),
        ("class A(B):", "A"),
        ("export async function $f(", "$f"),
        ("export const x$ = 1", "x$"),
        ("export class $A {", "$A"),
        ("func (r *R) Serve(w W) {", "Serve"),
        ("pub(crate) async fn run(", "run"),
        ("pub fn run<T>(", ""),
        ("    public static List<A, ?> all(int x) {", "all"),
        ("\treturn foo(", "foo"),
        ("   if (", "if"),
        ("\t\tif (", ""),
        ("public record Point(int x) {", "Point"),
        ("interface Shape {", "Shape"),
        ("x = call(1)", ""),
        pytest.param(" " * 200_000 + "a.b(", "", id="deep indentation"),
    ],
)
def test_which_lines_start_a_symbol(line, symbol):
    assert symbol_of(line) == symbol


@pytest.mark.parametrize(
    "start",
    "def|async def|class|function|export async function|func|fn|pub(crate) async fn|public enum|enum|record|interface".split(
        "|"
    ),
)
def test_every_keyword_starts_a_symbol(start):
    assert symbol_of(f"{start} name() {{") == "name"


@pytest.mark.parametrize("start", ["const", "let", "var", "export let"])
def test_every_kind_of_variable_starts_a_symbol(start):
    assert symbol_of(f"{start} name = 1") == "name"


METHOD = re.compile(r"(?:\s|public|final)+[\w<>\[\], ?]+\s+([A-Za-z_][A-Za-z0-9_]*)\s*\(")


@settings(max_examples=2000)
@given(
    st.lists(st.sampled_from([" ", " ", "\t", "public", "final", "x", "é", "<", ".", "1", "("]), max_size=9)
)
def test_the_method_rule_equals_its_backtracking_spelling(pieces):
    line = "".join(pieces) + "("
    match = METHOD.match(line)
    assert symbol_of(line) == (match[1] if match else "")


def test_chunks_are_cleaned_and_cut():
    text = "# top\r\ndef a():\r\n    pass\r\n\r\ndef b():\x0c    return '" + "x" * 40 + "'\n"
    assert profile_named(max_chunk_chars=20).chunk(text, "") == [
        Chunk("file", "", 1, 6, "# top\ndef a():\n    p\n...[truncated]"),
        Chunk("symbol", "a", 2, 4, "def a():\n    pass"),
        Chunk("symbol", "b", 5, 6, "def b():\n    return\n...[truncated]"),
    ]


def test_which_files_enter(repo, finder):
    left_out = ["rebuild/x.py", "a.lock", "go.sum", "A.PNG", "café.py", 'q"q.py']
    (repo.path / "link").symlink_to("kept.py")
    files = {
        "kept.py": b"caf\xe9\n",
        "empty": "",
        "nul": b"a\0",
        "large": "x" * 400_001,
        "fits": "x" * 400_000,
    }
    first = repo.commit("Files", files | dict.fromkeys(left_out, "text"))
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},module")
    repo.git("commit", "-m", "Submodule")
    snapshot = GitCorpus(finder, profile_named()).snapshot(SnapshotRef("acme/shop", repo.head))
    assert list(snapshot.files) == ["fits", "kept.py", "link"]
    assert (snapshot.files["kept.py"].text, snapshot.files["link"].text) == ("caf\ufffd\n", "kept.py")
    assert snapshot.skipped_large == 1


def test_the_file_limit_counts_files_that_are_dropped_afterwards(repo, finder):
    commit = repo.commit("Files", {"a": "", "b.lock": "x", "c": "x", "d": "x"})
    assert list(
        GitCorpus(finder, profile_named(max_files=2)).snapshot(SnapshotRef("acme/shop", commit)).files
    ) == ["c"]


def test_candidate_filters():
    paths = ["tests/a.py", "tests/a.md", "a/Latest.java", "docs/a.py", "README.sh", "a.spec.tsx", "a.rs"]
    assert list(filter(is_test, paths)) == ["tests/a.py", "a/Latest.java", "a.spec.tsx"]
    assert list(filter(is_code, paths)) == ["tests/a.py", "a/Latest.java", "a.spec.tsx", "a.rs"]
