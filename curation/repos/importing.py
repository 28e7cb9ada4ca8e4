"""Tells which of some folders a repository's source imports."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from curation.core.errors import DataError
from curation.languages.file_kinds import Role, language_of
from curation.languages.layout import Layout, ruling_on
from curation.repos.git import Repository, decode_path

# The forms of all languages together. `retrieval/imports.py` is more exact, and reads whole files.
_IMPORT = re.compile(
    r"""^\s*+from\s++(?P<dotted>[\w.]++)\s++import\b
      | ^\s*+(?:import|use|using)\s++(?P<named>[\w.:\\]++)\s*+(?:[;,{]|as\b|$)
      | (?:\bfrom|\brequire\w*+|\bimport|\#\s*+include)[\s(]*+["'](?P<quoted>[^"']++)["']
      | ^\s*+(?:\w++\s)?"(?P<listed>\w++\.[\w.]++/[^"]++)"$""",
    re.VERBOSE,
)
_MAX_LINE_CHARS = 300


def imported_by_source(
    folders: Sequence[str], repository: Repository, commit: str, paths: Collection[str], layout: Layout
) -> set[str]:
    """Returns those of the folders that a source file imports from. `paths` are all the repository's files."""
    names = {posixpath.basename(folder) for folder in folders}
    modules_ending = _modules_by_ending(path for path in paths if names.intersection(re.split("[/.]", path)))
    imported = set()
    for importer, line in _lines_with(names, repository, commit):
        found = _IMPORT.search(line[:_MAX_LINE_CHARS])
        if found and language_of(importer) and ruling_on(layout, importer).role is Role.SOURCE:
            endings = (modules_ending[each] for each in _endings(found, importer) if each in modules_ending)
            modules = next(endings, set())
            imported |= {
                folder
                for folder in folders
                if modules and all(f"{each}/".startswith(f"{folder}/") for each in modules)
            }
    return imported


def _lines_with(words: Collection[str], repository: Repository, commit: str) -> Iterator[tuple[str, str]]:
    patterns = [f"-e{word}" for word in sorted(words)]
    # Git fails where nothing matches.
    with suppress(DataError):
        output = (
            repository.run(
                "grep", "-IwFz", "--no-line-number", "--no-column", "--no-color", *patterns, commit
            )
            if words
            else b""
        )
        for row in decode_path(output).split("\n"):
            place, _, line = row.partition("\0")
            yield place.partition(":")[2], line.rstrip()


def _modules_by_ending(paths: Iterable[str]) -> dict[str, set[str]]:
    """Lists each code file without its extension, and each folder above one, under every ending of its path."""
    modules = defaultdict(set)
    for path in filter(language_of, paths):
        parts = ["", *posixpath.splitext(path)[0].split("/")]
        for end in range(2, len(parts) + 1):
            for start in range(end):
                modules["/".join(parts[start:end])].add("/".join(parts[1:end]))
    return modules


def _endings(found: re.Match[str], importer: str) -> list[str]:
    """Returns how the path of the imported module may end, the longest first. A slash starts a whole path."""
    written = found["quoted"] or found["listed"]
    if written:
        module = posixpath.splitext(written)[0] if language_of(written) else written
    else:
        name = found["dotted"] or found["named"]
        dots = len(name) - len(name.lstrip("."))
        module = ("./" + "../" * (dots - 1)) * bool(dots) + re.sub(r"\.|::|\\", "/", name[dots:])
    if module.startswith("."):
        return [posixpath.normpath(posixpath.join("/", posixpath.dirname(importer), module))]
    parts = module.split("/")
    # The last word alone would fit another project's package too. Only a listed path starts with the project's own name.
    shortest = 1 if found["listed"] or len(parts) == 1 else 2
    return ["/".join(parts[start:]) for start in range(len(parts) - shortest + 1)]
