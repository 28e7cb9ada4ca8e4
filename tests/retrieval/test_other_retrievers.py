import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curation.corpus.profile import profile_named
from curation.corpus.snapshot import Document
from curation.languages.roles import Roles
from curation.retrieval.registry import parse_retriever
from curation.retrieval.retrievers.hybrid import task_like
from curation.retrieval.signals import signals
from curation.samples.query import Query
from curation.samples.task import tasks
from curation.scoring.ordinary import untold
from curation.scoring.shortcuts import frame
from tests.support.embedder import Embedder
from tests.support.repos import SHOP
from tests.support.samples import read_rows, row, write_rows
from tests.support.server import Reply, script
from tests.support.snapshots import request_for

FILES = {path: text for path, text in SHOP.items() if text}
V1 = ("--derived", "work/benchmark/v1")


def test_grep_looks_for_what_the_query_spells_out():
    patterns = parse_retriever("grep").patterns("In a/b.py, `x + 1` with --dry-run breaks round_cents.")
    assert patterns == {"a/b.py": 18, "b.py": 18, "x + 1": 12, "--dry-run": 10, "round_cents": 7}
    assert parse_retriever("grep").rank(request_for(FILES, "round_cents is off")).files[0] == "shop/prices.py"


def test_a_plug_in_that_reorders_the_candidates_misleads_no_other_part_of_a_fusion():
    Path("careless.py").write_text("def rank(request):\n    request.candidates.reverse()\n    return []\n")
    files = {"a.py": "def one(): pass\ndef two(): pass", "b.py": "tax", "c.py": "cart"}
    fused = parse_retriever("fusion(lexical, careless:rank, bm25)")
    assert fused.rank(request_for(files, "cart")).files == ["c.py", "a.py", "b.py"]


def test_fusion_adds_reciprocal_ranks_and_plug_ins_load_by_name(arb, workspace):
    Path("my_rankers.py").write_text(
        "def first(request): return ['a', 'b']\ndef second(request): return ['b', 'c']\n"
    )
    fused = parse_retriever("fusion(my_rankers:first, my_rankers:second)")
    assert fused.rank(request_for(FILES, "x")).files == ["b", "a", "c"]
    Path("mine-1.dist-info").mkdir()
    Path("mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("mine-1.dist-info/entry_points.txt").write_text("[arb.retrievers]\nmy-system = my_rankers:first\n")
    assert arb("eval", "my-system", *V1, "--json").json["model"] == "my-system"


def test_hybrid_puts_first_what_the_repository_itself_calls_a_test():
    files = {"checks/cart.py": "cart", "tests/test_cart.py": "cart"}
    roles = Roles({"test": ["checks/*"], "fixture": ["tests/*"]})
    hybrid = parse_retriever("hybrid")
    assert hybrid.rank(request_for(files, "cart", "code2test")).files[0] == "tests/test_cart.py"
    assert hybrid.rank(request_for(files, "cart", "code2test", roles=roles)).files[0] == "checks/cart.py"


@pytest.mark.parametrize(
    "task", [task for task in tasks().values() if not task.retired], ids=lambda task: task.name
)
def test_hybrid_tells_each_kind_of_question_from_its_fields(task):
    for shape in task.query_shapes:
        assert task_like(untold(Query(task, dict.fromkeys(shape, "cart")))) == task


def test_hybrid_leaves_out_a_commented_file_only_where_the_query_gives_it():
    files = {"shop/cart.py": "def total(): pass", "shop/tax.py": "rate"}
    early = {"review_comment": "Round the total.", "path": "shop/cart.py"}
    ranked = [
        parse_retriever("hybrid").rank(request_for(files, fields, "comment2context")).files
        for fields in (early, early | {"given_file": "shop/cart.py"})
    ]
    assert ranked == [["shop/cart.py", "shop/tax.py"], ["shop/tax.py"]]


@pytest.mark.parametrize(("overrides", "is_test"), [({}, False), ({"test": ["checks/*"]}, True)])
def test_a_new_file_in_a_frame_counts_where_the_repository_calls_it_a_test(overrides, is_test):
    trace = 'Traceback (most recent call last):\n  File "checks/cart.py", line 3, in total\nKeyError: 1'
    request = request_for({"shop/cart.py": "-", "shop/tax.py": "-"}, trace, roles=Roles(overrides))
    assert signals(request, request.candidates)["twin"].tolist() == [is_test, False]
    assert frame.SHORTCUT.files(request) == (["checks/cart.py"] if is_test else [])


def test_hybrid_uses_the_past_and_nothing_after_the_base_can_move_it(arb, repo, tmp_path, monkeypatch):
    tests = {f"tests/test_{name}.py": "def test_it(): pass\n" for name in "abc"}
    repo.commit("Start", {"shop/shipping.py": "X = 1\n"} | tests)
    for _ in range(3):
        base = repo.append("Together", {"shop/shipping.py": "X = 2\n", "tests/test_b.py": "\n"})
    samples = write_rows(Path("s.jsonl"), [row(gold=["tests/test_b.py"], commit=base)])

    def ranking(cache):
        monkeypatch.setenv("ARB_CACHE", str(tmp_path / cache))
        arb("eval", "hybrid", samples, "--details", "d.jsonl")
        return read_rows(Path("d.jsonl"))[0]["top_files"]

    assert ranking("before") == ["tests/test_b.py", "tests/test_a.py", "tests/test_c.py"]
    for _ in range(9):
        repo.append("The future", {"shop/shipping.py": "X = 3\n", "tests/test_c.py": "# shipping cost\n"})
    assert ranking("after") == ranking("before")


@pytest.mark.parametrize(
    ("path", "text", "symbols"),
    [
        (
            "a.py",
            "import x\n\n@dec\nclass A:\n    def m(self):\n        def inner(): pass\n        if (x): pass\n",
            ["", "A", "m"],
        ),
        ("a.go", "package a\n// Doc\nfunc (r R) M() {}\ntype R struct{}\n", ["", "M", "R"]),
        ("a.rs", "impl A {\n    pub fn run<T>() {}\n}\n", ["", "run", ""]),
        ("a.ts", "export const f = <T>(x: T) => x\ninterface I {}\n", ["f", "I"]),
        ("a.jsx", "function C() { return <a/> }\n", ["C"]),
        ("A.java", "class A {\n  int m() {\n    return foo();\n  }\n}\n", ["A", "m", "A"]),
    ],
)
def test_the_syntax_profile_finds_real_symbols(path, text, symbols):
    profile = profile_named("syntax")
    assert [chunk.symbol for chunk in profile.chunk(text, profile.dialect(path))] == symbols


@given(
    st.lists(
        st.sampled_from(["def f():", "class A:", "\n", "\n", "  ", "# c", "x" * 9, "é", "("]), min_size=1
    )
)
def test_the_syntax_profile_cuts_nothing_off(pieces):
    text = "".join(pieces)
    chunks = profile_named("syntax", max_chunk_chars=16).chunk(text, "python")
    assert Document.of("k", chunks, None).text == text.removesuffix("\n")
    assert max(len(chunk.text) for chunk in chunks) <= 16
    assert len({chunk[:4] for chunk in chunks}) == len(chunks)


def test_the_syntax_profile_keeps_every_path_and_never_shares_a_table(arb, repo):
    commit = repo.commit("Start", {"src/rebuild/größe.py": "def size(): pass\n"})
    samples = write_rows(Path("s.jsonl"), [row(gold=["src/rebuild/größe.py"], commit=commit)])
    for profile, mrr in (("syntax", 1), ("published", 0)):
        arb("build-corpus", samples, "--out", profile, "--profile", profile)
        summary = arb(
            "eval-baseline", samples, "--corpus", profile, "--out", f"e/{profile}_summary.json"
        ).json
        assert (summary["profile"], summary["metrics"]["overall"]["MRR"]) == (profile, mrr)
    arb("report-models", "--eval-dir", "e", "--out", "r.md")
    assert re.findall(r"## overall (.*)", Path("r.md").read_text()) == [
        "(profile published)",
        "(profile syntax)",
    ]


@pytest.mark.parametrize("provider", ["openai", "gemini"])
def test_each_text_is_embedded_once_through_an_api(arb, rows, monkeypatch, pauses, provider):
    with Embedder() as api:
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", api.url)
        api.intercept = script(("", Reply({}, 429, {"Retry-After": 3})), ("", Reply({}, 503)))

        def embedded(sample):
            api.texts.clear()
            samples = write_rows(Path("s.jsonl"), [sample])
            summary = arb(
                "eval-embedding", samples, "--model", f"{provider}:m", "--batch-size", 4, "--out", "e.json"
            ).json
            return summary["metrics"]["overall"]["MRR"], [
                text.split("\ncontent:")[0] for text in api.texts if text[0] != "{"
            ]

        assert (embedded(rows[1])[0], pauses) == (1, [3, 2])
        assert embedded(rows[1])[1] == api.texts == []
        assert sorted(embedded(rows[3])[1]) == [
            "path: shop/basket.py\nkind: file",
            "path: shop/basket.py\nkind: symbol\nsymbol: empty",
        ]
