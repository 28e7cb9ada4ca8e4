"""Every language that has a module in this package, or a row in `minor.py`."""

from collections.abc import Iterable
from functools import cache

from curation.core.plugins import discover
from curation.languages.language import Language
from curation.languages.minor import MINOR_LANGUAGES

_MATCHES_NOTHING = "(?!)"


@cache
def all_languages() -> tuple[Language, ...]:
    """Every known language. A language's own module takes the place of a row of the same name."""
    dedicated: list[Language] = discover("curation.languages", "LANGUAGE")
    by_name = {language.name: language for language in (*MINOR_LANGUAGES, *dedicated)}
    return tuple(by_name.values())


@cache
def languages_by_extension() -> dict[str, Language]:
    return {extension: language for language in all_languages() for extension in language.extensions}


def any_of(patterns: Iterable[str]) -> str:
    """One pattern that matches what any of them does. Empty ones are passed over."""
    distinct = dict.fromkeys(pattern for pattern in patterns if pattern)
    return f"(?:{'|'.join(distinct) or _MATCHES_NOTHING})"
