"""Notices where a repository's roles look wrong, before they cost it its samples."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from curation.core.progress import notice
from curation.core.toml import setting_error
from curation.languages.file_kinds import Role, language_of
from curation.languages.roles import Roles, matcher
from curation.repos.diffs import FileChange
from curation.repos.git import Repository, decode_path
from curation.repos.settings import RepoSettings

_FEWEST_CHANGES = 20
_LARGE_SHARE = 0.2


def require_matching_patterns(settings: RepoSettings, repositories: Sequence[Repository]) -> None:
    """Raises for a pattern of `[roles]` that matches no file that one of the repositories has ever had."""

    @cache
    def paths(*log_options: str) -> set[str]:
        log = ("log", "-z", "--format=", "--name-only", "--no-renames", "--root", "--all", *log_options)
        return {path for each in repositories for path in decode_path(each.run(*log)).split("\0")} - {""}

    for role, patterns in settings.roles.overrides.items():
        for pattern in patterns:
            matches = matcher((pattern.removeprefix("!"),), settings.roles.syntax)
            # The latest changes settle most patterns, and are far quicker to list.
            if (
                settings.path
                and not any(map(matches, paths("--max-count=200")))
                and not any(map(matches, paths()))
            ):
                raise setting_error(settings.path, f"roles.{role}", f"{pattern} matches no file")


class RoleTally:
    """Counts the changes that touch no source, by the folder and the role that most of their code falls to."""

    def __init__(self, repo: str, roles: Roles):
        self._repo = repo
        self._roles = roles
        self._changes = 0
        self._lost: Counter[tuple[str, Role]] = Counter()
        self._has_spoken = False

    def add(self, files: Sequence[FileChange]) -> None:
        self._changes += 1
        roles = {file.path: self._roles(file.path) for file in files}
        # Prose, settings and tests are changed alone in every repository.
        places = Counter(
            (f"{path.partition('/')[0]}/", role)
            for path, role in roles.items()
            if "/" in path and role is not Role.TEST and (language_of(path) or role is Role.FIXTURE)
        )
        if Role.SOURCE not in roles.values():
            self._lost.update(place for place, _ in places.most_common(1))

    def report(self) -> None:
        """Says once if a large share of the changes so far falls to one of them."""
        for (folder, role), count in self._lost.most_common(1):
            if (
                count >= _LARGE_SHARE * self._changes
                and self._changes >= _FEWEST_CHANGES
                and not self._has_spoken
            ):
                self._has_spoken = True
                notice(
                    f"{count / self._changes:.0%} of the changes of {self._repo} edit no source, but files in {folder} "
                    f"that count as {role}. If that is wrong, `arb roles` says why, and `[roles]` corrects it."
                )
