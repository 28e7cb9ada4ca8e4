"""What `hybrid` knows of a file: its terms, its real symbols and its imports. Worked out once per blob, ever."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from curation.core.cache import Cache
from curation.core.resources import code_digest
from curation.corpus.snapshot import Document
from curation.corpus.syntax import definitions, dialect_of
from curation.retrieval.imports import LANGUAGE_IMPORTS, Import, imported_paths
from curation.retrieval.protocol import Request, Shard
from curation.retrieval.unicode_words import words_beyond_ascii
from curation.retrieval.words import tokenize

# A path and one version of its file.
_Entry = tuple[str, Document]
# A translation table that turns every byte that no identifier holds into a space.
_KEEP_IDENTIFIERS = bytes(
    byte if bytes([byte]).isalnum() or byte == ord("_") else ord(" ") for byte in range(256)
)
# Past this a file is data, and its start says enough about it.
_MAX_CHARS = 400_000
# Shorter words keep a final `s`, which is seldom a plural there.
_MIN_PLURAL_CHARS = 4


@dataclass(frozen=True)
class FileFacts:
    """What one file holds."""

    # How often each term of `count_terms` occurs.
    terms: dict[str, int]
    # The sum of the ASCII terms' counts, on which the weights were fitted.
    length: int
    # The names that it defines, each as `whole_term` gives it.
    symbols: frozenset[str]
    # A file has one of these: imports by the shared forms, or by its language's own `read_paths`.
    imports: list[Import]
    imported_paths: list[Import]


_FACTS = msgspec.msgpack.Decoder(FileFacts)


@lru_cache(maxsize=2**17)
def _terms_of(identifier: bytes) -> list[str]:
    """The parts in the singular, and last, if there are several, all of them joined."""
    parts = [_singular(part) for part in tokenize(identifier.decode()) if len(part) > 1]
    return [*parts, "".join(parts)] if len(parts) > 1 else parts


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) >= _MIN_PLURAL_CHARS else word


def count_terms(text: str) -> dict[str, int]:
    """Count each identifier as its parts and as a whole, so that `parse_args` meets `parseArgs` and "parse"."""
    terms = dict(Counter(words_beyond_ascii(text)))
    identifiers = text.encode(errors="replace").translate(_KEEP_IDENTIFIERS).split()
    for identifier, count in Counter(identifiers).items():
        for term in _terms_of(identifier):
            terms[term] = terms.get(term, 0) + count
    return terms


def whole_term(identifier: str) -> str:
    """The term that stands for the identifier as a whole, or the empty string."""
    terms = _terms_of(identifier.encode(errors="replace"))
    return terms[-1] if terms else ""


def file_facts(request: Request, paths: Sequence[str]) -> list[FileFacts]:
    """The facts of these files of the snapshot. Only what is asked for is parsed: often the tests alone."""
    files = request.snapshot.files
    known = request.shard.derived(_known_facts)
    entries = [(path, files[path]) for path in paths]
    known |= _facts_of([entry for entry in entries if entry not in known])
    return [known[entry] for entry in entries]


def _known_facts(shard: Shard) -> dict[_Entry, FileFacts]:
    return {}


def _facts_of(entries: Sequence[_Entry]) -> dict[_Entry, FileFacts]:
    """The files' facts, from the cache where it has them."""
    cache = Cache("facts")
    code = code_digest("languages", "retrieval", "corpus")
    keys = {(path, document): f"{code}:{document.key}:{path}" for path, document in entries}
    cached = cache.get_many(keys.values())
    new = {key: _read_facts(*entry) for entry, key in keys.items() if key not in cached}
    cache.put_many({key: msgspec.msgpack.encode(facts) for key, facts in new.items()})
    return {entry: new.get(key) or _FACTS.decode(cached[key]) for entry, key in keys.items()}


def _read_facts(path: str, document: Document) -> FileFacts:
    whole_text, chunks = document.unpack()
    text = (whole_text or document.text)[:_MAX_CHARS]
    # Only the published profile has `file` chunks. Its symbols are guesses; any other's were parsed already.
    if chunks[0].kind == "file":
        names = [definition.name for definition in definitions(text, dialect_of(path))]
    else:
        names = [chunk.symbol for chunk in chunks]
    terms = count_terms(text)
    symbols = frozenset(map(whole_term, names)) - {""}
    length = sum(count for term, count in terms.items() if term.isascii())
    paths = imported_paths(path, text)
    imports = LANGUAGE_IMPORTS.imports_of(path, text) if paths is None else []
    return FileFacts(terms, length, symbols, imports, paths or [])
