"""The plain code that each speed trick stands for.

`PLAIN_VERSION=<trick> python -m tools.speed.plain <arguments>` is `arb` with that one swapped in.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from curation.cli import main
from curation.corpus import chunk_files, packed, store, symbols, syntax
from curation.retrieval import chunk_index, protocol, registry, repo_graph, tokens, words
from curation.scoring import metrics
from curation.scoring.shortcuts import named

VARIABLE = "PLAIN_VERSION"
_MEMOISED_IN = ("curation.corpus.", "curation.retrieval.", named.__name__)


class Trick(NamedTuple):
    description: str
    swap_in_plain: Callable[[], None]
    # `release`, or `hybrid` for a trick that a release does not use.
    yardstick: str = "release"


class ForgetfulRenderer(chunk_files.ChunkRenderer):
    def chunk_file(self, snapshot):
        self._previous = {}
        return super().chunk_file(snapshot)


def chunk_lines(ref, files):
    head = chunk_files._LINE_HEAD % ref.commit.encode()
    id_head = f"{ref.repo}\x1f{ref.commit}\x1f".encode()
    pieces = []
    for file in files:
        for id_tail, line_tail in file.tails:
            pieces += (head, hashlib.sha256(id_head + id_tail).hexdigest()[:24].encode(), line_tail)
    return b"".join(pieces)


def string_array(values):
    import pyarrow as pa

    return pa.array(values, pa.string())


def token_counts(texts, *, ascii_only):
    matrix, vocabulary = tokens.count_items(tokens.tokens_in(text, ascii_only=ascii_only) for text in texts)
    matrix.sum_duplicates()
    return tokens.TokenCounts(matrix, vocabulary)


def complete_uses(held, parts):
    present = np.ascontiguousarray((parts @ held.T.toarray(order="C")).T)
    # The counts are unsigned, so it takes `~` to reverse their order.
    tried = np.argsort(~present, axis=1, kind="stable")[:, : repo_graph._MAX_SYMBOLS_TRIED]
    users, places = np.nonzero(np.take_along_axis(present, tried, axis=1) == np.diff(parts.indptr)[tried])
    return users, tried[users, places]


def first_of_each_user(pairs, file_count, limit):
    pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
    users = pairs[:, 0]
    return pairs[np.arange(len(pairs)) - np.searchsorted(users, users) < limit]


def all_definitions(text, dialect):
    return syntax._definitions_below(syntax._parsed(text, dialect), dialect)


def _swap(name, plain, *owners):
    def swap_in():
        for owner in owners:
            # Setting a name that is gone would measure nothing.
            getattr(owner, name)
            setattr(owner, name, plain)

    return swap_in


def _unwrap_memos():
    """Only the bounded ones, since the others hold what must be made once, such as a parser."""
    modules = [module for name, module in sys.modules.items() if name.startswith("curation.")]
    for module in modules:
        for name, value in list(vars(module).items()):
            is_bounded = hasattr(value, "cache_parameters") and value.cache_parameters()["maxsize"]
            if is_bounded and value.__module__.startswith(_MEMOISED_IN):
                setattr(module, name, value.__wrapped__)


TRICKS = {
    "escaped-lines": Trick(
        "A file's chunk lines are escaped once for neighbouring snapshots",
        _swap("ChunkRenderer", ForgetfulRenderer, chunk_files),
    ),
    "copied-hash": Trick("Chunk ids copy a hash that has begun", _swap("_lines", chunk_lines, chunk_files)),
    "kept-snapshots": Trick("Snapshots stay in memory", _swap("_KEPT_BYTES", 0, store)),
    "string-array": Trick(
        "Parquet columns are built without loading pandas", _swap("_string_array", string_array, packed)
    ),
    "keyword": Trick(
        "Only a line with a keyword is tried as a declaration", _swap("_KEYWORD", re.compile(""), symbols)
    ),
    "distinct-words": Trick(
        "Each distinct word is split into tokens once",
        _swap("token_counts", token_counts, chunk_index, repo_graph),
    ),
    "symbols-tried": Trick(
        "RepoMap picks a file's symbols by counting, not sorting",
        _swap("_complete_uses", complete_uses, repo_graph),
    ),
    "pair-codes": Trick(
        "RepoMap sorts pairs as single numbers", _swap("_first_of_each_user", first_of_each_user, repo_graph)
    ),
    "memos": Trick("Functions of a path, a line or a word remember their answers", _unwrap_memos),
    "request-memo": Trick(
        "Retrievers share what they derive from a request",
        _swap("derived", lambda request, build: build(request), protocol.Request),
    ),
    "budget-memo": Trick(
        "A file's tokens are counted once for all budgets",
        _swap("_token_count", lambda document: words.count_tokens(document.head.text), metrics),
    ),
    "one-module": Trick(
        "Only the retrievers that are named are loaded",
        _swap("_built_in", lambda name: registry.built_in().get(name), registry),
    ),
    "parsed-blocks": Trick(
        "Versions of a file share the parsing of their blocks (`eval hybrid`)",
        _swap("_all_definitions", all_definitions, syntax),
        yardstick="hybrid",
    ),
}

# Not under the guard below, since a spawned worker loads this module by another name.
if os.environ.get(VARIABLE):
    TRICKS[os.environ[VARIABLE]].swap_in_plain()

if __name__ == "__main__":
    main()
