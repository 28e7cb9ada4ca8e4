"""Which files a file imports.

`PUBLISHED_IMPORTS` is part of the published RepoMap baseline, a frozen specification that does not follow
`curation.languages`. `LANGUAGE_IMPORTS` does, and is for our own retrievers.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice

from curation.languages.file_kinds import extension_of
from curation.languages.language import Imports
from curation.languages.registry import all_languages, any_of, languages_by_extension

# The names under which the file that one import means may be known.
Import = tuple[str, ...]

_MAX_IMPORTS = 200
_MAX_FILES_PER_IMPORT = 8
_MAX_SEGMENTS_IN_ALIAS = 5
_COMMENT_STARTS = ("//", "# ", "*")


class ImportReader:
    """Finds imports of the given forms in a file of any language."""

    def __init__(self, rules: Sequence[Imports]):
        forms = [(re.escape(keyword), rest) for rule in rules for keyword, rest in rule.forms.items()]
        self._keyword = re.compile(any_of(keyword for keyword, _ in forms))
        self._import = re.compile(r"(?:^|\s)" + any_of(keyword + rest for keyword, rest in forms))
        self._index_files = tuple(dict.fromkeys(stem for rule in rules for stem in rule.index_files))
        # Versions of one file share nearly all their paragraphs.
        self._cached_targets = lru_cache(maxsize=2**15)(self._targets)

    def _targets(self, text: str) -> list[str]:
        lines = filter(self._keyword.search, text.splitlines())
        code = (line for line in lines if not line.lstrip().startswith(_COMMENT_STARTS))
        return [match[match.lastindex or 0] for line in code for match in self._import.finditer(line)]

    def imports_of(self, path: str, text: str) -> list[Import]:
        targets = list(chain.from_iterable(map(self._cached_targets, text.split("\n\n"))))
        return [
            _relative_names(target, path, self._index_files)
            if target.startswith(".")
            else _absolute_names(target)
            for target in targets[:_MAX_IMPORTS]
        ]


_QUOTED = r"""['"]([^'"]+)['"]"""
# Many languages embed C, or include as it does.
_INCLUDES = Imports(forms={"#include": r"""\s+[<"]([^>"]+)[>"]"""})
PUBLISHED_IMPORTS = ImportReader(
    [
        Imports(forms={"from": r"\s+([\w.]+)\s+import", "import": r"\s+([\w.]+)"}, index_files=("__init__",)),
        Imports(
            forms={"from": rf"\s+{_QUOTED}", "import": rf"\s+{_QUOTED}", "require": rf"\({_QUOTED}\)"},
            index_files=("index",),
        ),
        _INCLUDES,
        Imports(forms={"use": r"\s+(?:crate::|super::)?([\w:]+)"}, index_files=("mod",)),
    ]
)
LANGUAGE_IMPORTS = ImportReader([*(language.imports for language in all_languages()), _INCLUDES])


def imported_paths(path: str, text: str) -> list[Import] | None:
    """What the `read_paths` of the file's language finds, if it has one. A relative path is made to start with `/`."""
    language = languages_by_extension().get(extension_of(path))
    if not language or not language.imports.read_paths:
        return None
    folder = posixpath.dirname(f"/{path}")
    return [
        tuple(
            posixpath.normpath(posixpath.join(folder, each)) if each.startswith(".") else each
            for each in meanings
        )
        for meanings in islice(language.imports.read_paths(text), _MAX_IMPORTS)
    ]


def resolve_imports(paths: Sequence[str], imports: Sequence[list[Import]]) -> list[tuple[int, int]]:
    """The (importer, imported) positions among the paths, repeats included. `imports` has a list for each path."""
    known_as: defaultdict[str, list[int]] = defaultdict(list)
    for file, path in enumerate(paths):
        for alias in aliases(path):
            known_as[alias].append(file)
    meanings = {
        names: sorted({file for name in names for file in known_as.get(name, ())})[:_MAX_FILES_PER_IMPORT]
        for names in set(chain.from_iterable(imports))
    }
    pairs = []
    for importer, of_file in enumerate(imports):
        pairs += [(importer, file) for names in of_file for file in meanings[names] if file != importer]
    return pairs


@lru_cache(maxsize=2**16)
def aliases(path: str) -> set[str]:
    """The file's name, and its path without the extension: whole, and from each of its last folders on."""
    path = path.lower()
    stem = posixpath.splitext(path)[0]
    segments = stem.split("/")
    endings = ("/".join(segments[-count:]) for count in range(1, _MAX_SEGMENTS_IN_ALIAS + 1))
    return {posixpath.basename(path), stem, *endings}


@lru_cache(maxsize=2**16)
def _absolute_names(target: str) -> Import:
    slashed = target.lower().replace("::", "/").replace(".", "/").strip("/")
    return slashed, slashed.replace("/", ".")


@lru_cache(maxsize=2**16)
def _relative_names(target: str, importer: str, index_files: tuple[str, ...]) -> Import:
    """The names of what a path such as `../a/b.js`, or a module such as `..a.b`, means to the importer."""
    target = target.lower()
    if "/" in target:
        relative = posixpath.splitext(target)[0]
    else:
        module = target.lstrip(".")
        levels_up = len(target) - len(module) - 1
        relative = "../" * levels_up + module.replace(".", "/")
    base = posixpath.normpath(posixpath.join(posixpath.dirname(importer.lower()), relative))
    return base, *(f"{base}/{stem}" for stem in index_files)
