"""Open the files whose names the query spells."""

import posixpath
import re
from functools import lru_cache

from curation.retrieval.mentions import module_name, question_text
from curation.retrieval.protocol import Request
from curation.retrieval.related_files import subject_of
from curation.scoring.shortcut import Shortcut

_WORD = re.compile(r"\w++")
_HYPHENATED = re.compile(r"\w++(?>(?:-\w++)*)")
_PUNCTUATION = re.compile(r"[\W_]")


def _files(request: Request) -> list[str]:
    """The files that one word spells: `JsonReader` spells both `json_reader.py` and `JsonReaderTest.java`."""
    text = question_text(request.query).lower()
    words = {_PUNCTUATION.sub("", word) for word in (*_WORD.findall(text), *_HYPHENATED.findall(text))}
    words.discard("")
    return [path for path in request.candidates if _spellings(path) & words]


@lru_cache(maxsize=2**16)
def _spellings(path: str) -> set[str]:
    name = module_name(path)
    with_extension = name + posixpath.splitext(path)[1]
    return {_PUNCTUATION.sub("", name.lower()), subject_of(with_extension)}


SHORTCUT = Shortcut(
    name="named", meaning="named by a word of the query, with or without `test`", files=_files
)
