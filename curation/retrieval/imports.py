"""Which files a file imports.

`PUBLISHED_IMPORTS` is part of the published RepoMap baseline, a frozen specification that does not follow
`curation.languages`. `LANGUAGE_IMPORTS` does, and is for our own retrievers.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, count

import numpy as np

from curation.languages.language import Imports
from curation.languages.registry import all_languages, any_of
from curation.retrieval.ordering import Ints
from curation.retrieval.ragged import Ragged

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

    def imports_of(self, path: str, text: str) -> list[Import]:
        targets = list(chain.from_iterable(map(self._cached_targets, text.split("\n\n"))))
        return [
            _relative_names(target, path, self._index_files)
            if target.startswith(".")
            else _absolute_names(target)
            for target in targets[:_MAX_IMPORTS]
        ]

    def _targets(self, paragraph: str) -> list[str]:
        targets = []
        for line in filter(self._keyword.search, paragraph.splitlines()):
            if not line.lstrip().startswith(_COMMENT_STARTS):
                targets += [match[match.lastindex or 0] for match in self._import.finditer(line)]
        return targets


_QUOTED = r"""['"]([^'"]+)['"]"""
PUBLISHED_IMPORTS = ImportReader(
    [
        Imports(forms={"from": r"\s+([\w.]+)\s+import", "import": r"\s+([\w.]+)"}, index_files=("__init__",)),
        Imports(
            forms={"from": rf"\s+{_QUOTED}", "import": rf"\s+{_QUOTED}", "require": rf"\({_QUOTED}\)"},
            index_files=("index",),
        ),
        Imports(forms={"#include": r"""\s+[<"]([^>"]+)[>"]"""}),
        Imports(forms={"use": r"\s+(?:crate::|super::)?([\w:]+)"}, index_files=("mod",)),
    ]
)
LANGUAGE_IMPORTS = ImportReader([language.imports for language in all_languages()])


class ImportTable:
    """The files that each file's imports may mean. Several files may be versions of one path."""

    def __init__(self, paths: Sequence[str], imports: Iterable[list[Import]]):
        """`imports` has a list for each path."""
        known_as: defaultdict[str, list[int]] = defaultdict(list)
        for file, path in enumerate(paths):
            for alias in aliases(path):
                known_as[alias].append(file)
        numbers: defaultdict[Import, int] = defaultdict(count().__next__)
        self._imports_of_file = Ragged.of([list(map(numbers.__getitem__, names)) for names in imports])
        meanings = [sorted({file for name in names for file in known_as.get(name, ())}) for names in numbers]
        self._files_of_import = Ragged.of(meanings)

    def pairs(self, files: Ints) -> Ints:
        """(importer, imported) positions among `files`, which ascend, as if there were no others. Repeats are kept."""
        position_of = np.full(len(self._imports_of_file), -1)
        position_of[files] = np.arange(len(files))
        meanings = self._files_of_import
        resolved = meanings.keeping(position_of[meanings.values] >= 0).cut_to(_MAX_FILES_PER_IMPORT)
        imports = self._imports_of_file.take(files)
        imported = resolved.take(imports.values)
        importers = imports.owners[imported.owners]
        targets = position_of[imported.values]
        pairs: Ints = np.column_stack([importers, targets])[importers != targets]
        return pairs


def resolve_imports(paths: Sequence[str], imports: Iterable[list[Import]]) -> list[tuple[int, int]]:
    """(importer, imported) positions among the paths, repeats included. `imports` has a list for each path."""
    pairs = ImportTable(paths, imports).pairs(np.arange(len(paths)))
    return [(importer, imported) for importer, imported in pairs.tolist()]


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
    """For a path such as `../a/b.js`, or a module such as `..a.b`."""
    target = target.lower()
    if "/" in target:
        relative = posixpath.splitext(target)[0]
    else:
        module = target.lstrip(".")
        levels_up = len(target) - len(module) - 1
        relative = "../" * levels_up + module.replace(".", "/")
    base = posixpath.normpath(posixpath.join(posixpath.dirname(importer.lower()), relative))
    return base, *(f"{base}/{stem}" for stem in index_files)
