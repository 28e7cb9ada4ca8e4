"""What a query says, and which files of a snapshot it names."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from curation.languages.file_kinds import Role
from curation.languages.registry import all_languages
from curation.languages.roles import Roles
from curation.logs.frames import find_frames
from curation.samples.query import Query

# A name that fits more files than this names none of them.
_MAX_FILES_PER_NAME = 2
_PATH_LIKE = re.compile(r"(?<![\w./-])[\w./-]++")
_INDEX_FILES = {stem for language in all_languages() for stem in language.imports.index_files}


def question_text(query: Query) -> str:
    """The query's prose and hunks, without the paths of the given files."""
    wanted = (*query.task.prose_fields, *query.task.patch_fields, "pr_title", "diff_hunk_context")
    return "\n".join(str(value) for key, value in query.fields.items() if key in wanted)


def module_path(path: str) -> str:
    """The path without its extension. A file such as `a/b/__init__.py` or `a/b/mod.rs` stands for `a/b`."""
    folder, stem = posixpath.split(posixpath.splitext(path)[0])
    return folder if folder and stem in _INDEX_FILES else posixpath.join(folder, stem)


def module_name(path: str) -> str:
    return posixpath.basename(module_path(path))


class FileFinder:
    """Finds the files of a snapshot that a text names, by whole or partial paths."""

    def __init__(self, paths: Iterable[str]):
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[path.rpartition("/")[2]].append(path)

    def in_frames(self, text: str, roles: Roles) -> list[str]:
        """The files in the text's stack frames."""
        found = []
        for frame in find_frames(text):
            written = frame.path.removeprefix("./")
            if files := self._resolve(written):
                found += files
            elif roles(written) is Role.TEST:
                # A test that is new in the change is at no base commit, and its name still tells.
                found.append(written)
        return found

    def mentioned_in(self, text: str) -> list[str]:
        found = []
        for word in _PATH_LIKE.findall(text):
            written = word.strip(".")
            if "." in written:
                found += self._resolve(written)
        return found

    def _resolve(self, written: str) -> list[str]:
        same_name = self._by_name.get(written.rpartition("/")[2], [])
        if written in same_name:
            return [written]
        fitting = [path for path in same_name if path.endswith(f"/{written}") or written.endswith(f"/{path}")]
        return fitting if len(fitting) <= _MAX_FILES_PER_NAME else []
