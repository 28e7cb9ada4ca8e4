"""What `hybrid` knows of a file: its terms, its real symbols and its imports. Worked out once per blob, ever."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import orjson

from curation.core.cache import Cache
from curation.core.resources import code_digest
from curation.corpus.snapshot import Document
from curation.corpus.syntax import definitions, dialect_of
from curation.retrieval.imports import imported_names
from curation.retrieval.protocol import Shard
from curation.retrieval.words import tokenize

_IDENTIFIER = re.compile(r"[A-Za-z0-9_]+")
# Past this a file is data, and its start says enough about it.
_MAX_CHARS = 400_000


@dataclass(frozen=True)
class FileFacts:
    terms: dict[str, int]
    length: int
    # Each in the spelling of `whole_term`.
    symbols: frozenset[str]
    imports: list[tuple[str, ...]]


@lru_cache(maxsize=2**17)
def _terms_of(identifier: str) -> list[str]:
    parts = [
        part.removesuffix("s") if len(part) > 3 else part for part in tokenize(identifier) if len(part) > 1
    ]
    return [*parts, "".join(parts)] if len(parts) > 1 else parts


def count_terms(text: str) -> dict[str, int]:
    """An identifier counts as its parts and as a whole, so `parse_args` meets both `parseArgs` and "parse"."""
    terms: dict[str, int] = {}
    for identifier, count in Counter(_IDENTIFIER.findall(text)).items():
        for term in _terms_of(identifier):
            terms[term] = terms.get(term, 0) + count
    return terms


def whole_term(identifier: str) -> str:
    return "".join(_terms_of(identifier)[-1:])


def file_facts(shard: Shard) -> dict[tuple[str, Document], FileFacts]:
    cache, code = Cache("facts"), code_digest("languages", "retrieval", "corpus")
    keys = {entry: f"{code}:{entry[1].key}:{entry[0]}" for entry in shard.entries}
    found = cache.get_many(keys.values())
    new = {key: _study(*entry) for entry, key in keys.items() if key not in found}
    cache.put_many(new)
    facts = {}
    for entry, key in keys.items():
        terms, symbols, imports = orjson.loads(found.get(key) or new[key])
        facts[entry] = FileFacts(terms, sum(terms.values()), frozenset(symbols), list(map(tuple, imports)))
    return facts


def _study(path: str, document: Document) -> bytes:
    text, chunks = document.text[:_MAX_CHARS], document.unpack()[1]
    # The published profile's symbols are guesses; any other's were parsed already.
    parsed = (
        (its.name for its in definitions(text, dialect_of(path)))
        if chunks[0].kind == "file"
        else (c.symbol for c in chunks)
    )
    return orjson.dumps(
        [count_terms(text), sorted(set(map(whole_term, parsed)) - {""}), imported_names(path, text)]
    )
