"""The repository that is being mined."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from curation.core.environment import git_credentials, hide_credentials
from curation.core.errors import DataError, UsageError
from curation.core.files import locked
from curation.core.progress import progress
from curation.languages.file_kinds import Role
from curation.languages.layout import Ruling
from curation.mining.role_checks import RoleTally, require_matching_patterns
from curation.mining.text import template_lines
from curation.repos.finder import BRANCHES, RepoFinder
from curation.repos.generated import FileVersion, GeneratedFiles
from curation.repos.git import Repository, decode_path
from curation.repos.naming import NamedRepository, open_repository, remotes_of
from curation.repos.origin import Origin
from curation.samples.sample import REPO_URL, Sample

_FEW_COMMITS = 20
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

    def __init__(self, origin: NamedRepository, *, offline: bool = False):
        self.name = origin.name
        self.git = _with_kept_objects(origin)
        self.finder = origin.finder
        # Only this folder is mined. It ends in a slash, or is empty.
        self.folder = origin.folder
        self.roles = origin.finder.roles(origin.name)
        self.origin = origin.finder.origin(origin.name)
        self.role_tally = RoleTally(self.name, self.roles)
        self.generated = GeneratedFiles(self.git)
        self._offline = offline
        self._already_asked: set[str] = set()

    def with_origin(self, sample: Sample) -> Sample:
        """Has the sample say where its repository is published, so that another machine finds that."""
        return (
            sample.updated(metadata={REPO_URL: str(self._stated_origin)}) if self._stated_origin else sample
        )

    @cached_property
    def _stated_origin(self) -> Origin | None:
        return self.finder.stated_origin(self.name)

    def rulings(self, paths: Sequence[str]) -> dict[str, Ruling]:
        """Returns the role of each of the files, with its reason. Without paths, it takes all those at HEAD."""
        head = self.git.resolve("HEAD") or ""
        blobs = {
            each.path: each.blob for each in (self.git.tree(head) if head else ()) if not each.is_submodule
        }
        for path in paths:
            if path not in blobs and not self._has_had(path):
                raise UsageError(f"{self.name} has never had a file {path}", fix="Name files, from its top.")
        paths = paths or [path for path in blobs if path.startswith(self.folder)]
        code = self.roles.having((Role.SOURCE, Role.TEST), filter(blobs.__contains__, paths))
        generated = {
            each.path for each in self.generated.among(FileVersion(head, path, blobs[path]) for path in code)
        }
        return {path: self.roles.ruling_on(path, generated=path in generated) for path in paths}

    def _has_had(self, path: str) -> bool:
        log = ("log", "-z", "--format=", "--name-only", "--no-renames", "--root", "--all", "--max-count=1")
        return path in decode_path(self.git.run(*log, "--", path)).split("\0")

    def fetch(self, commits: Iterable[str], *, refspecs: Sequence[str] = ()) -> None:
        """Try, once each, to get commits that the clone may lack, such as force-pushed ones.

        Where many are missing, `refspecs` are fetched first, which brings most of them at once.
        """
        wanted = [commit for commit in commits if commit.isalnum() and commit not in self._already_asked]
        self._already_asked.update(wanted)
        if self._offline or not self.git.missing_commits(wanted):
            return
        for finder in self._finders():
            missing = self.git.missing_commits(wanted)
            if not missing:
                return
            with locked(finder.path(self.name)), progress(f"Fetching {self.name}"):
                many = len(missing) > _FEW_COMMITS
                finder.fetch(self.name, [BRANCHES, *refspecs] if many else [BRANCHES])
                finder.fetch_commits(self.name, self.git.missing_commits(missing))

    def fetch_refs(self, pattern: str) -> list[str]:
        """Fetch the branches, and the refs that match, from the first remote that has any.

        Returns the remotes that could not be reached.
        """
        unreachable = []
        for finder in [] if self._offline else self._finders():
            with locked(finder.path(self.name)), progress(f"Fetching {pattern} of {self.name}"):
                if not finder.fetch(self.name, [BRANCHES, f"+{pattern}:{pattern}"]):
                    unreachable.append(hide_credentials(finder.remote(self.name)))
                elif self.refs(pattern.rpartition("/")[0]):
                    return []
        return unreachable

    def refs(self, *prefixes: str) -> dict[str, str]:
        """The refs below the prefixes, those that were fetched for a user's repository included."""
        own = self.git.refs(*prefixes)
        if not self.git.borrows_from:
            return own
        # The user moves their branches, and we fetch the rest.
        branches = {name: commit for name, commit in own.items() if name.startswith("refs/heads/")}
        return own | Repository(self.git.borrows_from).refs(*prefixes) | branches

    def remote_has(self, pattern: str) -> bool:
        """Whether a remote that can be reached has a ref that matches."""
        for finder in [] if self._offline else self._finders():
            with suppress(DataError):
                if self.git.run("ls-remote", "--", finder.remote(self.name), pattern, env=git_credentials()):
                    return True
        return False

    def keep(self, commits: Iterable[str]) -> None:
        """Copy commits of a user's repository to the repositories folder, where later stages look."""
        if self.git.borrows_from:
            missing = Repository(self.git.borrows_from).missing_commits(commits)
            if missing:
                with locked(self.finder.path(self.name)):
                    self.finder.fetch_commits(self.name, missing)

    @cached_property
    def template(self) -> set[str]:
        """The lines of every pull request template that the repository ever had."""
        log = self.git.run(
            "log",
            *_RAW_LOG,
            "--ignore-missing",
            "HEAD",
            "--",
            *_TEMPLATE_PATHSPECS,
            env={"GIT_LITERAL_PATHSPECS": "0"},
        )
        blobs = []
        for line in log.decode(errors="replace").splitlines():
            fields, _, path = line.partition("\t")
            if _TEMPLATE_PATH.fullmatch(path):
                _old_mode, _mode, _old_blob, blob, _status = fields.split()
                blobs.append(blob)
        texts = [data.decode(errors="replace") for _, data in self.git.read_blobs(self.git.sizes(blobs))]
        return template_lines("\n".join(texts))

    def _finders(self) -> list[RepoFinder]:
        """A finder for each remote that may have what is missing. A user's own repository is never written to."""
        if not self.finder.path(self.name).exists():
            return []
        if not self.git.borrows_from:
            return [self.finder]
        remotes = remotes_of(self.git)
        if self.origin:
            published = replace(self.finder, sources={}).with_origins({self.name: str(self.origin)})
            remotes.append(published.remote(self.name))
        return [self.finder.with_sources({self.name: remote}) for remote in dict.fromkeys(remotes)]


def open_repositories(
    locations: Sequence[str],
    finder: RepoFinder,
    *,
    name: str | None = None,
    update: bool = False,
    offline: bool = False,
) -> list[MinedRepository]:
    """Opens paths, URLs or names, all at once, so that a mistyped one is named before any has been mined."""
    if name and len(locations) > 1:
        raise UsageError("--name names one repository, but several are given")
    origins = [open_repository(each, finder, name=name, update=update, offline=offline) for each in locations]
    opened = [MinedRepository(origin, offline=offline) for origin in origins]
    for repo in opened:
        # One file of settings may serve several repositories.
        settings = repo.finder.settings(repo.name)
        served = [each.git for each in opened if each.finder.settings_path(each.name) == settings.path]
        require_matching_patterns(settings, served)
    return opened


def _with_kept_objects(origin: NamedRepository) -> Repository:
    """A user's repository also reads what is fetched into its copy in the repositories folder."""
    kept = origin.finder.path(origin.name)
    if not kept.exists():
        return origin.repository
    kept_git_dir = Repository.open(kept).git_dir
    if kept_git_dir.samefile(origin.repository.git_dir):
        return origin.repository
    return replace(origin.repository, borrows_from=kept_git_dir)
