"""What `hybrid` weighs for an issue, besides `signals`. A report mixes prose, code and output, and each tells apart."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import pairwise

from curation.languages.file_kinds import Role
from curation.retrieval.file_facts import FileFacts, count_terms, file_facts, whole_term
from curation.retrieval.mentions import FileFinder, module_name, module_path
from curation.retrieval.ordering import Floats, best_first, each_scaled
from curation.retrieval.protocol import Request
from curation.retrieval.related_files import subject_of
from curation.retrieval.signals import bm25, signals
from curation.retrieval.words import idf

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]++`|^(?: {4}|\t|>>> |In \[)[^\n]*+", re.DOTALL | re.MULTILINE)
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)|^(?: {4}|\t|>>> |In \[)[^\n]*+", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"https?://\S++")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*+(?>(?:-[A-Za-z]\w*+)*)", re.ASCII)
_CODE_LIKE = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]")
# Such as `a.b.c`, `a::b` and `a/b`.
_QUALIFIED_NAME = re.compile(r"\b\w++(?>(?:(?:\.|::|/)\w++)+)")
_WORD = re.compile(r"[a-z0-9]++")
# Only this many files, the best by their text, are read passage by passage.
_CLOSELY_READ = 40
_PASSAGE_LINES = 30
_PHRASE_WORDS = 4
_SIMILAR_TESTS = 5


def issue_signals(request: Request, paths: Sequence[str]) -> dict[str, Floats]:
    """For each signal, one value from 0 to 1 for each of `paths`."""
    general = signals(request, paths)
    files = request.snapshot.files
    facts = file_facts(request, paths)

    whole = request.query.prose.strip()
    text = _LINK.sub(" ", whole)
    title = text.partition("\n")[0]
    prose = _CODE_BLOCK.sub(" ", text)
    asked = count_terms(text)
    title_names = _names(title)
    code_names = _code_names(text)
    prose_names = _code_names(prose)
    module_names = [whole_term(module_name(path)) for path in paths]

    likeliest = best_first(paths, general["text"] + general["headline"])[:_CLOSELY_READ]
    texts = {path: files[path].text for path in likeliest}
    passages = {path: _passages(file_text) for path, file_text in texts.items()}
    rarity = {term: idf(sum(term in file.terms for file in facts), len(facts)) for term in asked}
    title_rarity = {term: rarity[term] for term in count_terms(title)}
    phrases = _shared_phrases(text, texts)
    frames = FileFinder(files).in_frames(whole, request.roles)
    twins = _twins_of_similar_tests(request, asked)

    values: dict[str, Sequence[float] | Floats] = {
        "prose": bm25(count_terms(prose), facts),
        "uses_code_names": bm25(dict.fromkeys(sorted(code_names), 1), facts),
        "defines_title_name": _defines(title_names, facts),
        "defines_prose_name": _defines(prose_names, facts),
        "defines_code_name": _defines(code_names, facts),
        "module_in_title": [name in title_names for name in module_names],
        "module_in_text": [math.log(1 + asked.get(name, 0)) for name in module_names],
        "module_path": _module_path_matches(whole, paths),
        "passage": [_best_passage(rarity, passages.get(path, ())) for path in paths],
        "title_passage": [_best_passage(title_rarity, passages.get(path, ())) for path in paths],
        "phrase": [phrases.get(path, 0) for path in paths],
        "outer_frame": _at_either_end(frames, paths),
        "twin_of_similar_test": [twins.get(subject_of(path), 0) for path in paths],
        "definitions": [math.log(1 + len(file.symbols)) for file in facts],
    }
    return general | each_scaled(values)


def _names(text: str) -> set[str]:
    """Every word and identifier, as `FileFacts.symbols` has them. `max-width` counts as `max_width` too."""
    identifiers = _IDENTIFIER.findall(text)
    parts = [part for identifier in identifiers for part in identifier.split("-")]
    return set(map(whole_term, [*identifiers, *parts])) - {""}


def _code_names(text: str) -> set[str]:
    """The names that are marked as code, or that no English sentence would hold."""
    unmarked = filter(_CODE_LIKE.search, _IDENTIFIER.findall(text))
    return _names(" ".join([*_CODE.findall(text), *unmarked]))


def _defines(names: Set[str], facts: Sequence[FileFacts]) -> list[float]:
    """For each file, the worth of the names that it defines. A rare name is worth more, and its definers share it."""
    defined_by_file = [file.symbols & names for file in facts]
    definers = Counter(name for defined in defined_by_file for name in defined)
    worth = {}
    for name, count in definers.items():
        users = sum(name in file.terms for file in facts)
        worth[name] = idf(users, len(facts)) / count
    return [math.sqrt(math.fsum(worth[name] for name in defined)) for defined in defined_by_file]


def _module_path_matches(text: str, paths: Sequence[str]) -> list[bool]:
    """Whether a qualified name holds the last two parts of the file's module path, as `a.b.C` does for `a/b.py`."""
    pairs: set[tuple[str, ...]] = set()
    for name in _QUALIFIED_NAME.findall(text.lower()):
        parts = re.split(r"\.|::|/", name)
        pairs.update(pairwise(parts))
    return [tuple(module_path(path).lower().split("/")[-2:]) in pairs for path in paths]


def _passages(text: str) -> list[dict[str, int]]:
    """The terms of each run of lines."""
    lines = text.split("\n")
    starts = range(0, len(lines), _PASSAGE_LINES)
    return [count_terms("\n".join(lines[start : start + _PASSAGE_LINES])) for start in starts]


def _best_passage(rarity: Mapping[str, float], passages: Iterable[Mapping[str, int]]) -> float:
    """The score of a file's best passage. A long file has most words somewhere, but seldom together."""
    best = 0.0
    for terms in passages:
        shared = rarity.keys() & terms.keys()
        best = max(best, math.fsum(rarity[term] * terms[term] / (terms[term] + 1) for term in shared))
    return best


def _shared_phrases(text: str, texts: Mapping[str, str]) -> dict[str, float]:
    """For each file, how much of the text it has word for word, as it has a message that a report quotes."""
    wanted = _phrases(text)
    shared_by_file = {path: wanted & _phrases(file_text) for path, file_text in texts.items()}
    holders = Counter(phrase for shared in shared_by_file.values() for phrase in shared)
    return {
        path: math.log(1 + math.fsum(1 / holders[phrase] for phrase in shared))
        for path, shared in shared_by_file.items()
    }


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.lower())
    return set(zip(*(words[offset:] for offset in range(_PHRASE_WORDS)), strict=False))


def _at_either_end(frames: Sequence[str], paths: Sequence[str]) -> list[float]:
    """How near each file is to an end of the trace. Python prints the innermost frame last, and most others first."""
    candidates = set(paths)
    ranked = [path for path in frames if path in candidates]
    nearness: dict[str, float] = {}
    for position, path in enumerate(ranked):
        distance = min(position + 1, len(ranked) - 1 - position)
        nearness[path] = max(nearness.get(path, 0), 1 / (1 + distance))
    return [nearness.get(path, 0) for path in paths]


def _twins_of_similar_tests(request: Request, asked: Mapping[str, int]) -> dict[str, float]:
    """Scores for the twin stems of the tests most like the report, whose example often reads like a test."""
    files = request.snapshot.files
    tests = sorted(path for path in files if request.roles(path) is Role.TEST)
    if not tests:
        return {}
    scores = bm25(asked, file_facts(request, tests))
    matching = {path for path, score in zip(tests, scores, strict=True) if score > 0}
    twins: dict[str, float] = {}
    for rank, path in enumerate(best_first(tests, scores)[:_SIMILAR_TESTS], 1):
        if path in matching and subject_of(path):
            twins.setdefault(subject_of(path), 1 / rank)
    return twins
