"""RepoMap's view of a snapshot: each file's tokens, and the graph of imports, symbol uses and name twins.

These rules are part of the published baseline, a frozen specification that does not follow `curation.languages`.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curation.corpus.filters import TEST_FOLDERS, is_code, is_test
from curation.corpus.snapshot import Snapshot
from curation.retrieval.imports import PUBLISHED_IMPORTS, resolve_imports
from curation.retrieval.ordering import Ints
from curation.retrieval.protocol import Shard
from curation.retrieval.tokens import TokenCounts, count_items, sparse_rows, token_counts
from curation.retrieval.words import tokenize, twin_stem

GENERIC = frozenset(
    "add app args build call case check class close config context data default delete error event file find get "
    "handle helper init item list load main make mock model name node option options parse path read render "
    "request response result run save server set state string test tests type update value write".split()
)
_IMPORT_WEIGHT = 1.5
_SYMBOL_WEIGHT = 1.0
_TWIN_WEIGHT = 2.0
_MAX_DEFINERS = 8
_MAX_SYMBOLS_TRIED = 320
_SYMBOLS_PER_BLOCK = 128
_MAX_FILES_FOR_SYMBOL_EDGES = 3_000
_MAX_TWINS = 20
_MIN_KEY_CHARS = 4
_MIN_PART_CHARS = 3
_MIN_LONE_PART_CHARS = 8
_MIN_TWIN_STEM_CHARS = 3


@dataclass(frozen=True)
class RepoGraph:
    """The files of one snapshot, and how strongly each pair is linked."""

    paths: list[str]
    # Each path's row in the index's token matrices.
    rows: Ints
    # A symmetric sparse matrix, by position in `paths`.
    weights: Any


class RepoIndex:
    """What RepoMap needs of each distinct file of a shard, worked out once."""

    def __init__(self, shard: Shard):
        entries = shard.entries
        self._row_of = {entry: row for row, entry in enumerate(entries)}
        symbols = []
        names = []
        for path, document in entries:
            file_symbols = sorted({chunk.symbol for chunk in document.chunks if _key(chunk.symbol)})
            symbols.append(file_symbols)
            names.append(f"{path} {' '.join(file_symbols)}")
        texts = (f"{name} {document.head.text}" for name, (_, document) in zip(names, entries, strict=True))
        self.tokens = token_counts(texts, ascii_only=shard.ascii_only)
        self.name_tokens = token_counts(names, ascii_only=shard.ascii_only)
        self.path_tokens = token_counts((path for path, _ in entries), ascii_only=shard.ascii_only)
        self._imports = [PUBLISHED_IMPORTS.imports_of(path, document.head.text) for path, document in entries]
        self._is_test_or_code = np.array([is_test(path) or is_code(path) for path, _ in entries], bool)
        self._symbols = _SymbolUses(symbols, self.tokens)

    def graph(self, snapshot: Snapshot, max_symbol_refs: int) -> RepoGraph:
        paths = sorted(snapshot.files)
        rows = np.array([self._row_of[path, snapshot.files[path]] for path in paths], np.int32)
        code = np.flatnonzero(self._is_test_or_code[rows])
        kinds: list[tuple[float, Any]] = [
            (_IMPORT_WEIGHT, resolve_imports(paths, [self._imports[row] for row in rows.tolist()])),
            (_TWIN_WEIGHT, _twins(paths)),
            (_SYMBOL_WEIGHT, self._symbols.pairs(rows, code, max_symbol_refs)),
        ]
        pairs = np.concatenate([np.array(found, np.int32).reshape(-1, 2) for _, found in kinds])
        weights = np.repeat([weight for weight, _ in kinds], [len(found) for _, found in kinds])
        one_way = sparse_rows((weights, (pairs[:, 0], pairs[:, 1])), shape=(len(paths), len(paths)))
        return RepoGraph(paths, rows, one_way + one_way.T)


class _SymbolUses:
    """Finds which files use which others' symbols. A file uses a symbol when it holds all of its parts."""

    def __init__(self, symbols: list[list[str]], tokens: TokenCounts):
        # Columns in key order, since ties between symbols go by key.
        distinct = {name for names in symbols for name in names}
        self._names = sorted(distinct, key=lambda name: (_key(name), name))
        # The first row is there only to number the columns in that order.
        defined, _ = count_items([self._names, *symbols])
        # File by symbol.
        self._defined = defined[1:]
        keys, _ = count_items([map(_key, self._names)])
        # The number of each symbol's key.
        self._key_of = keys.indices
        parts, columns = count_items(map(_parts, self._names))
        # Counts of parts fill a dense table of symbols by files, so they get the smallest type that holds them.
        count_type = np.min_scalar_type(_row_sizes(parts).max(initial=0))
        # Symbol by part.
        self._parts = parts.astype(count_type)
        # File by part.
        self._held = tokens.matrix[:, [tokens.vocabulary[part] for part in columns]].sign().astype(count_type)

    def pairs(self, rows: Ints, code: Ints, limit: int) -> Ints:
        """(user, definer) positions, for the files at the positions `code`."""
        none = np.empty((0, 2), np.int32)
        if len(code) > _MAX_FILES_FOR_SYMBOL_EDGES:
            return none
        defined = self._defined[rows[code]].tocoo()
        # Symbols with one key count as one, and the first of them gives the parts.
        keys, first, key_columns = np.unique(
            self._key_of[defined.col], return_index=True, return_inverse=True
        )
        definers = sparse_rows((defined.data, (key_columns, defined.row)), shape=(len(keys), len(code)))
        parts = self._parts[defined.col[first]]
        usable = np.flatnonzero((_row_sizes(definers) <= _MAX_DEFINERS) & (_row_sizes(parts) > 0))
        if not len(usable):
            return none
        users, symbols = _complete_uses(self._held[rows[code]], parts[usable])
        targets = definers[usable[symbols]]
        pairs = np.column_stack([np.repeat(users, _row_sizes(targets)), targets.indices])
        kept: Ints = code[_first_of_each_user(pairs, len(code), limit)]
        return kept


def _row_sizes(matrix: Any) -> Ints:
    """How many entries each row of a sparse matrix has."""
    return np.diff(matrix.indptr)


def _first_of_each_user(pairs: Ints, file_count: int, limit: int) -> Ints:
    """The distinct (user, definer) pairs of two different files, sorted, at most `limit` for each user."""
    # Stands for `np.unique(pairs, axis=0)`. One number for each pair sorts many times faster than rows do.
    codes = np.sort(pairs[:, 0] * file_count + pairs[:, 1])
    users, definers = np.divmod(codes[np.diff(codes, prepend=-1) > 0], file_count)
    pairs = np.column_stack([users, definers])[users != definers]
    users = pairs[:, 0]
    user_starts = np.searchsorted(users, np.arange(file_count))
    place_within_user = np.arange(len(pairs)) - user_starts[users]
    first: Ints = pairs[place_within_user < limit]
    return first


def _complete_uses(held: Any, parts: Any) -> tuple[Ints, Ints]:
    """(file, symbol) where the symbol is whole, and among the file's symbols with the most parts present."""
    # For each symbol and file, how many of the symbol's parts the file holds.
    present = parts @ held.T.toarray(order="C")
    symbol_count, file_count = present.shape
    whole = present == _row_sizes(parts).astype(present.dtype)[:, None]
    symbols, users = np.divmod(np.flatnonzero(whole), file_count)
    if symbol_count <= _MAX_SYMBOLS_TRIED:
        return users, symbols

    # The rest stands for a stable sort of each file's symbols by their parts present, cut off at the limit.
    # For each file, the fewest parts present of any symbol that it tries, and how many symbols have more.
    fewest = np.ones(file_count, present.dtype)
    while True:
        with_more = _count_by_column(present > fewest)
        too_many = with_more >= _MAX_SYMBOLS_TRIED
        if not too_many.any():
            break
        fewest += too_many
    last_tried = _last_tried(present, fewest, room=_MAX_SYMBOLS_TRIED - with_more)
    sizes = present[symbols, users]
    tried = (sizes > fewest[users]) | ((sizes == fewest[users]) & (symbols <= last_tried[users]))
    return users[tried], symbols[tried]


def _count_by_column(flags: NDArray[np.bool_]) -> Ints:
    """The same as `flags.sum(axis=0)`, but several times as fast for adding in the smallest type that suffices."""
    counts: Ints = flags.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(flags)))
    return counts.astype(np.int32)


def _last_tried(present: Ints, fewest: Ints, room: Ints) -> Ints:
    """For each file, the symbol that fills its room, of those with just `fewest` parts present. Earlier ones go first."""
    last = np.full(len(room), len(present))
    # Blocks are only counted, except for the files whose room ends in them.
    for start in range(0, len(present), _SYMBOLS_PER_BLOCK):
        ties = present[start : start + _SYMBOLS_PER_BLOCK] == fewest
        room_left = room - _count_by_column(ties)
        filled = np.flatnonzero((room > 0) & (room_left <= 0))
        last[filled] = start + np.argmax(ties[:, filled].cumsum(axis=0) >= room[filled], axis=0)
        room = room_left
    return last


@lru_cache(maxsize=2**17)
def _key(symbol: str) -> str:
    """The symbol's tokens joined, or the empty string for a symbol that does not count."""
    key = "".join(tokenize(symbol))
    return key if len(key) >= _MIN_KEY_CHARS and not key.isdigit() and key not in GENERIC else ""


def _parts(symbol: str) -> list[str]:
    """The tokens that a file must hold to use the symbol. None, if they are too ordinary to tell."""
    parts = sorted(
        {token for token in tokenize(symbol) if len(token) >= _MIN_PART_CHARS and token not in GENERIC}
    )
    if len(parts) == 1 and len(parts[0]) < _MIN_LONE_PART_CHARS:
        return []
    return parts


def _twins(paths: list[str]) -> list[tuple[int, int]]:
    """(source, test) positions of files that are named alike. A pair in like folders is listed twice."""
    sources: defaultdict[str, list[int]] = defaultdict(list)
    tests: defaultdict[str, list[int]] = defaultdict(list)
    for position, path in enumerate(paths):
        stem = twin_stem(path)
        if len(stem) < _MIN_TWIN_STEM_CHARS:
            continue
        if is_test(path):
            tests[stem].append(position)
        elif is_code(path):
            sources[stem].append(position)
    pairs = []
    for stem, twin_tests in tests.items():
        for source, test in product(sources.get(stem, [])[:_MAX_TWINS], twin_tests[:_MAX_TWINS]):
            pairs.append((source, test))
            folder = _nearest_folder(paths[source])
            if folder and folder == _nearest_folder(paths[test]):
                pairs.append((source, test))
    return pairs


@lru_cache(maxsize=2**16)
def _nearest_folder(path: str) -> str:
    """The name of the innermost folder that is not one for tests, or the empty string."""
    *folders, _name = path.lower().split("/")
    for folder in reversed(folders):
        if folder not in TEST_FOLDERS:
            return folder
    return ""
