"""The roles that a file can have, and what its extension says of it."""

from enum import StrEnum

from curation.languages.registry import languages_by_extension

# The published corpus profile leaves out exactly these, so the list is frozen.
BINARY_EXTENSIONS = frozenset(
    "7z avif bin bmp bz2 class dll dylib eot exe gif gz ico jar jpeg jpg mp4 o otf pdf png pyc so svg tar tgz "
    "ttf wasm webp woff woff2 zip".split()
)


class Role(StrEnum):
    """What a file is for."""

    SOURCE = "source"  # code, and what the program loads as part of itself
    TEST = "test"
    FIXTURE = "fixture"  # data and helpers that tests use
    EXAMPLE = "example"  # examples and benchmarks
    DOCS = "docs"
    CONFIG = "config"  # build files, settings, the developers' own scripts, and other data
    GENERATED = "generated"  # vendored code too


def extension_of(path: str) -> str:
    """Returns it in lower case and without the dot. A name such as `.gitignore` has none."""
    stem, _, extension = path.rpartition("/")[2].rpartition(".")
    return extension.lower() if stem else ""


def language_of(path: str) -> str | None:
    """Returns the name of the file's language, or None if it is not code."""
    language = languages_by_extension().get(extension_of(path))
    return language.name if language else None
