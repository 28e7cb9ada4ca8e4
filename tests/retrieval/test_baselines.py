"""The sparse baselines against their definitions, spelled out naively."""

import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from curation.core.errors import UsageError
from curation.retrieval.imports import aliases, resolve_imports
from curation.retrieval.protocol import Request, Shard
from curation.retrieval.registry import parse_retriever
from curation.retrieval.repo_graph import RepoIndex, _complete_uses, _first_of_each_user
from curation.retrieval.retrievers.repomap import RepoMap
from curation.retrieval.tokens import token_counts, tokens_in
from curation.retrieval.words import count_tokens, tokenize
from tests.support.repos import SHOP
from tests.support.snapshots import request_for, snapshot_of
from tools.speed import plain

words = st.sampled_from(
    ["def loadAll(", "class Cart", "\n", "\n", " ", "cart", "HTTPServer", "a_b", "x.py", "é"]
)
texts = st.lists(words, min_size=1, max_size=12).map("".join)
trees = st.dictionaries(
    st.sampled_from(["x.py", "a/x.py", "cart.go", "tests/b.py", "z.md"]), texts, min_size=1
)


def naive_scores(name, request):
    chunks = [(path, c) for path in request.candidates for c in request.snapshot.files[path].chunks]
    bags = [Counter(tokenize(f"{path} {c.symbol} {c.kind} {c.text}")) for path, c in chunks]
    query = Counter(tokenize(request.query.text))
    lower = request.query.text.lower()
    n = len(chunks)
    df = Counter(token for bag in bags for token in bag)
    best = {}
    for (path, chunk), bag in zip(chunks, bags, strict=True):
        if name == "lexical":
            score = sum(
                (1 + math.log(q)) * math.log((n + 1) / (1 + df[t]) + 1) for t, q in query.items() if t in bag
            )
            score += 25 * (path in lower) + 8 * (path.split("/")[-1] in lower)
            score = (score + 5 * bool(chunk.symbol and chunk.symbol.lower() in lower)) / math.sqrt(len(bag))
        else:
            norm = 1.5 * (0.25 + 0.75 * bag.total() / (sum(b.total() for b in bags) / n))
            idf = {t: math.log(1 + (n - df[t] + 0.5) / (df[t] + 0.5)) for t in query}
            score = sum(q * idf[t] * bag[t] * 2.5 / (bag[t] + norm) for t, q in query.items())
        best[path] = max(best.get(path, 0), round(score, 9))
    return best


@pytest.mark.parametrize("name", ["lexical", "bm25"])
@given(trees, texts, st.sampled_from(["all_files", "code_only", "tests_only"]))
def test_rankings_follow_the_definition(name, files, query, candidate_filter):
    request = request_for(files, query, candidate_filter=candidate_filter)
    expected = naive_scores(name, request)
    assert parse_retriever(name).rank(request).files == sorted(
        expected, key=lambda path: (-expected[path], path)
    )


@pytest.mark.parametrize("name", ["lexical", "bm25", "repomap"])
@given(trees, trees, texts)
def test_other_snapshots_in_a_shard_change_nothing(name, files, others, query):
    alone = request_for(files, query)
    shared = Request(
        alone.query,
        alone.snapshot,
        Shard([snapshot_of(others, commit="b" * 40), alone.snapshot], ascii_only=True),
    )
    assert parse_retriever(name).rank(shared).files == parse_retriever(name).rank(alone).files


@given(st.text("aB1_ é-zQ\n"))
def test_the_fast_counter_equals_the_tokeniser(text):
    counts = token_counts([text], ascii_only=True)
    expected = Counter(
        run.lower() for run in re.findall("[A-Za-z0-9]+", re.sub("([a-z])([A-Z])", r"\1 \2", text))
    )
    assert {token: counts.matrix[0, column] for token, column in counts.vocabulary.items()} == expected


@given(st.lists(texts | st.text("aB é购物车Ａ。́"), max_size=3), st.booleans())
def test_texts_that_share_words_are_each_counted_alone(some_texts, ascii_only):
    counts = token_counts(some_texts, ascii_only=ascii_only)
    for found, text in zip(counts.matrix.toarray(), some_texts, strict=True):
        by_token = {token: found[column] for token, column in counts.vocabulary.items()}
        assert Counter(by_token) == Counter(tokens_in(text, ascii_only=ascii_only))


def test_a_symbol_of_more_parts_than_a_byte_counts_is_used_only_where_all_are():
    parts = [f"part{number}" for number in range(300)]
    files = {"a.py": f"def {'_'.join(parts)}(): pass", "b.py": " ".join(parts), "c.py": " ".join(parts[:44])}
    assert edges(files) == {("a.py", "b.py"): 1.0}


@pytest.mark.parametrize(("text", "count"), [("a_1 = 12b;", 5), (" \n\x1c", 0), ("é٣٣.", 3)])
def test_a_budget_counts_each_name_number_and_sign(text, count):
    assert count_tokens(text) == count


def edges(files):
    snapshot = snapshot_of(files)
    graph = RepoIndex(Shard([snapshot], ascii_only=True)).graph(snapshot, 80)
    return {(graph.paths[a], graph.paths[b]): w for (a, b), w in graph.weights.todok().items() if a < b}


@pytest.mark.parametrize(
    ("files", "weight"),
    [
        ({"a/m.py": "from ..b.n import x", "b/n.py": "-"}, 1.5),
        ({"a/m.ts": "export * from './n'\nconst n = require('./n.js')", "a/n/index.ts": "-"}, 3.0),
        ({"a/m.rs": "use crate::io::{x, y};", "src/io.rs": "-"}, 1.5),
        ({"a.py": "def parse_header_block(): pass", "b.py": "block = header"}, 1.0),
        ({"a/cart.go": "-", "a/cart_test.go": "-"}, 4.0),
        ({"a/Cart.java": "-", "b/test/CartTest.java": "-"}, 2.0),
        ({"a.py": "# import b", "b.py": "-"}, None),
        ({"a.py": "def short(): pass", "b.py": "short()"}, None),
    ],
)
def test_repomap_edges(files, weight):
    assert edges(files) == ({tuple(sorted(files)): weight} if weight else {})


def test_repomap_leans_to_the_test_of_the_changed_file():
    files = {path: text for path, text in SHOP.items() if text}
    request = request_for(files, {"changed_file": "shop/shipping.py"}, "code2test")
    assert RepoMap().rank(request).files[:2] == ["shop/shipping.py", "tests/test_shipping.py"]


def test_a_specification_sets_fields():
    assert parse_retriever("aider-style-repomap(query_weight=1e-1, max_symbol_refs_per_file = 3)") == RepoMap(
        query_weight=0.1, max_symbol_refs_per_file=3
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("bm26", "unknown retriever 'bm26'"),
        ("bm25(", "cannot read"),
        ("7", "cannot read"),
        ("repomap(weight=1)", "Its settings: query_weight"),
        ("repomap(query_weight='x')", "must be of type float"),
        ("no_such_module:f", "cannot load"),
    ],
)
def test_a_wrong_specification_says_why(spec, message):
    with pytest.raises(UsageError, match=message):
        parse_retriever(spec)


@pytest.mark.parametrize("complete_uses", [_complete_uses, plain.complete_uses])
@pytest.mark.parametrize("seed", range(5))
def test_a_file_uses_the_whole_symbols_among_the_320_that_it_holds_most_of(seed, complete_uses):
    random = np.random.default_rng(seed)
    held = random.random((12, 20)) < random.random((12, 1))
    parts = np.array([random.permutation(20) < random.integers(1, 5) for _ in range(900)])
    expected = set()
    for user, tokens in enumerate(held):
        present = (parts & tokens).sum(axis=1)
        tried = sorted(range(len(parts)), key=lambda symbol: -present[symbol])[:320]
        expected |= {(user, symbol) for symbol in tried if present[symbol] == parts[symbol].sum()}
    users, symbols = complete_uses(csr_array(held.astype(np.uint8)), csr_array(parts.astype(np.uint8)))
    assert expected
    assert set(zip(users.tolist(), symbols.tolist(), strict=True)) == expected


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))), st.integers(0, 4))
def test_pairs_that_are_sorted_as_numbers_come_as_sorted_rows_do(pairs, limit):
    rows = np.array(pairs, np.int32).reshape(-1, 2)
    assert _first_of_each_user(rows, 6, limit).tolist() == plain.first_of_each_user(rows, 6, limit).tolist()


def naive_import_pairs(paths, imports):
    pairs = []
    for importer, file_imports in enumerate(imports):
        for names in file_imports:
            meant = [file for file, path in enumerate(paths) if aliases(path).intersection(names)]
            pairs += [(importer, imported) for imported in meant[:8] if imported != importer]
    return pairs


importing_files = st.tuples(
    st.sampled_from(["a/mod.rs", "b/mod.rs", "mod.rs", "a/io.rs"]),
    st.lists(st.sampled_from([("mod",), ("a/mod", "io"), ("b/mod",), ("gone",)]), max_size=3),
)


@given(st.lists(importing_files, max_size=30))
def test_imports_resolve_as_if_each_were_tried_on_each_file(files):
    paths = [path for path, _ in files]
    imports = [of_file for _, of_file in files]
    assert resolve_imports(paths, imports) == naive_import_pairs(paths, imports)


def test_an_import_means_the_first_eight_files():
    paths = [f"{folder}/mod.rs" for folder in "abcdefghij"]
    assert resolve_imports(paths, [[]] * 9 + [[("mod",)]]) == [(9, imported) for imported in range(8)]
