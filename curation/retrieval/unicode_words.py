"""The words that the published tokeniser cannot see: those with letters outside ASCII."""

import re
import unicodedata
from functools import lru_cache
from itertools import filterfalse, groupby, pairwise
from typing import Literal

# A stretch with no ASCII but letters and digits, and with some other character.
_STRETCH = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]*+[^\x00-\x7f][A-Za-z0-9\x80-\U0010ffff]*+")
# How the names of characters begin in scripts that do not set every word apart.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


def words_beyond_ascii(text: str) -> list[str]:
    """Returns them case-folded. A script without spaces gives its single characters and their pairs."""
    if text.isascii():
        return []
    lines = filterfalse(str.isascii, text.split("\n"))
    return [word for line in lines for stretch in _STRETCH.findall(line) for word in _words_of(stretch)]


def _words_of(stretch: str) -> list[str]:
    words = []
    for kind, characters in groupby(stretch, _kind_of):
        written = "".join(characters)
        word = unicodedata.normalize("NFKC", written).casefold()
        if kind == "unspaced":
            words += [*word, *map("".join, pairwise(word))]
        elif kind == "spaced" and not written.isascii():
            words.append(word)
    return words


@lru_cache(maxsize=2**16)
def _kind_of(character: str) -> Literal["unspaced", "spaced"] | None:
    if unicodedata.category(character)[0] not in "LMN":
        return None
    return "unspaced" if unicodedata.name(character, "").startswith(_UNSPACED) else "spaced"
