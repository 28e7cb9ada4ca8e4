"""The repository that is being mined."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from curation.mining.text import template_lines
from curation.repos.naming import NamedRepository
from curation.repos.settings import load_settings

_TEMPLATE_PATH = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt|/.+)?", re.IGNORECASE)
_TEMPLATE_PATHSPECS = (":(icase,glob)**/pull_request_template*", ":(icase,glob)**/pull_request_template/*")
_RAW_LOG = (
    "--first-parent",
    "--diff-merges=first-parent",
    "--format=",
    "--raw",
    "--no-abbrev",
    "--no-renames",
)


class MinedRepository:
    """A repository with what sources and miners need to know of it."""

    def __init__(self, origin: NamedRepository, config: Path | None = None, *, offline: bool = False):
        self.name = origin.name
        self.git = origin.repository
        self.finder = origin.finder
        self.roles = load_settings(origin.name, origin.finder, config).roles
        self._offline = offline
        self._already_asked: set[str] = set()

    def fetch(self, commits: Sequence[str]) -> None:
        """Try, once each, to get commits that the clone may lack, such as force-pushed ones."""
        wanted = [commit for commit in commits if commit.isalnum() and commit not in self._already_asked]
        self._already_asked.update(wanted)
        if wanted and not self._offline and self._is_our_clone():
            self.finder.get(self.name, wanted)

    @cached_property
    def template(self) -> set[str]:
        """The lines of every pull request template that the repository ever had."""
        log = self.git.run(
            "log", *_RAW_LOG, "HEAD", "--", *_TEMPLATE_PATHSPECS, env={"GIT_LITERAL_PATHSPECS": "0"}
        )
        blobs = []
        for line in log.decode(errors="replace").splitlines():
            fields, _, path = line.partition("\t")
            if _TEMPLATE_PATH.fullmatch(path):
                _old_mode, _mode, _old_blob, blob, _status = fields.split()
                blobs.append(blob)
        texts = [data.decode(errors="replace") for _, data in self.git.read_blobs(self.git.sizes(blobs))]
        return template_lines("\n".join(texts))

    def _is_our_clone(self) -> bool:
        """A repository of the user's own is never written to."""
        return self.git.git_dir == self.finder.path(self.name).absolute()
