"""Files that a generator wrote, as their own header or the repository's `.gitattributes` says."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from curation.languages.headers import has_generated_header
from curation.repos.git import Repository
from curation.repos.globs import glob_matcher

_ATTRIBUTES_FILE = ".gitattributes"
# How each way to write the attribute sets it. `!` takes back what an earlier line said.
_SETTINGS = {
    "linguist-generated": True,
    "linguist-generated=true": True,
    "linguist-generated=false": False,
    "-linguist-generated": False,
    "!linguist-generated": None,
}
_RULE = re.compile(r'\s*(?:"(?P<quoted>[^"]+)"|(?P<plain>[^#\s]\S*))\s(?P<attributes>.*)')


class FileVersion(NamedTuple):
    """A file as one commit has it."""

    commit: str
    path: str
    blob: str


class GeneratedFiles:
    """Tells which versions of files are generated. Each distinct blob is read once."""

    def __init__(self, repository: Repository):
        self._repository = repository
        self._has_header: dict[str, bool] = {}
        self._is_generated: dict[FileVersion, bool] = {}

    def among(self, versions: Iterable[FileVersion]) -> set[FileVersion]:
        """Those of the versions that are generated."""
        wanted = list(versions)
        self.load(wanted)
        return {version for version in wanted if self._is_generated[version]}

    def load(self, versions: Iterable[FileVersion]) -> None:
        """Look at many versions at once, so that `among` starts no process for them."""
        unknown = [version for version in versions if version not in self._is_generated]
        unread = {version.blob for version in unknown if version.blob not in self._has_header}
        for blob, content in self._repository.read_available(unread):
            self._has_header[blob] = has_generated_header(content)
        attribute_files = self._repository.read_files(
            (version.commit, folder + _ATTRIBUTES_FILE)
            for version in unknown
            for folder in _folders_above(version.path)
        )
        for version in unknown:
            declared = _declared(version, attribute_files)
            has_header = self._has_header.get(version.blob, False)
            self._is_generated[version] = has_header if declared is None else declared


def _folders_above(path: str) -> Iterator[str]:
    """The folders that hold a path: the empty string, `a/` and `a/b/` for `a/b/c`."""
    yield ""
    for slash in re.finditer("/", path):
        yield path[: slash.end()]


def _declared(version: FileVersion, attribute_files: Mapping[tuple[str, str], bytes]) -> bool | None:
    """What `linguist-generated` says of the file, if anything. The last line of the nearest file wins."""
    declared = None
    for folder in _folders_above(version.path):
        content = attribute_files.get((version.commit, folder + _ATTRIBUTES_FILE), b"")
        for matches, setting in _rules(content):
            if matches(version.path.removeprefix(folder)):
                declared = setting
    return declared


@lru_cache(maxsize=256)
def _rules(content: bytes) -> list[tuple[Callable[[str], bool], bool | None]]:
    """The lines of a `.gitattributes` that set `linguist-generated`."""
    rules = []
    for line in content.decode(errors="replace").splitlines():
        rule = _RULE.match(line)
        if not rule:
            continue
        for attribute in rule["attributes"].split():
            if attribute in _SETTINGS:
                rules.append((glob_matcher(rule["quoted"] or rule["plain"]), _SETTINGS[attribute]))
    return rules
