"""Which files belong together, by the rules of their languages: twins, and a file and those that it imports."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from curation.languages.file_kinds import extension_of
from curation.languages.registry import languages_by_extension
from curation.retrieval.file_facts import FileFacts, whole_term
from curation.retrieval.imports import resolve_imports
from curation.retrieval.words import twin_stem

# A path that fits more files than this means none of them.
_MAX_FILES_PER_PATH = 8


@lru_cache(maxsize=2**16)
def subject_of(path: str) -> str:
    """What twins have in common: `twin_stem`, also for such names as `foo_unittest.cc` and `FooSpec.kt`."""
    language = languages_by_extension().get(extension_of(path))
    if not language or not language.imports.twin_affixes:
        return twin_stem(path)
    stem, extension = posixpath.splitext(posixpath.basename(path))
    return twin_stem((re.sub(language.imports.twin_affixes, "", stem) or stem) + extension)


def import_pairs(files: Mapping[str, FileFacts]) -> Iterator[tuple[str, str]]:
    """Each importer with each file that it imports, repeats included."""
    paths = list(files)
    for importer, imported in resolve_imports(paths, [file.imports for file in files.values()]):
        yield paths[importer], paths[imported]
    if not any(file.imported_paths for file in files.values()):
        return
    index = _PathIndex(files)
    for path, file in files.items():
        for meanings in file.imported_paths:
            found = next(filter(None, (index.find(meaning, file) for meaning in meanings)), [])
            yield from ((path, other) for other in found if other != path)


class _PathIndex:
    """Finds the files that a path of `Imports.read_paths` means."""

    def __init__(self, files: Mapping[str, FileFacts]):
        self._files = files
        self._by_folder: defaultdict[str, list[str]] = defaultdict(list)
        self._by_name: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for path in files:
            folder, name = posixpath.split(f"/{path}")
            for ending in _endings(folder):
                self._by_folder[ending].append(path)
                self._by_name[ending, name].append(path)

    def find(self, meaning: str, importer: FileFacts) -> list[str]:
        written_folder, name = posixpath.split(meaning)
        folder = _folder_key(written_folder)
        if name == "*":
            return [path for path in self._by_folder.get(folder, ()) if _stem_term(path) in importer.terms]
        if "." in name:
            found = self._by_name.get((folder, name), [])
        else:
            term = whole_term(name)
            found = [path for path in self._by_folder.get(folder, ()) if term in self._files[path].symbols]
        return found if len(found) <= _MAX_FILES_PER_PATH else []


def _folder_key(folder: str) -> str:
    """The namespace `App.Core` may be in `App.Core/` as well as in `app/core/`."""
    return folder.lower().replace(".", "/")


@lru_cache(maxsize=2**14)
def _endings(folder: str) -> set[str]:
    """The folder from the root on, from each of its parts on, and the empty ending, which fits any folder."""
    parts = _folder_key(folder).split("/")
    return {"/".join(parts[start:]) for start in range(len(parts) + 1)}


@lru_cache(maxsize=2**16)
def _stem_term(path: str) -> str:
    return whole_term(posixpath.basename(path).partition(".")[0])
