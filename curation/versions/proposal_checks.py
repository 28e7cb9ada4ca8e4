"""`arb check-proposals`. It reads a contributor's files, and runs none of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from curation.checks.duplicates import Seen
from curation.checks.validate import validate
from curation.core.errors import DataError
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository, decode_path, git
from curation.samples.sample import Sample
from curation.versions.proposals import frozen_samples, proposals_folder
from curation.workspace.version import DRAFT, PROPOSALS


@dataclass(frozen=True)
class ProposalReport:
    """What the check has found."""

    # How many proposals there are.
    count: int
    # One line for each, starting with the file.
    problems: list[str]


def check_proposals(root: Path, finder: RepoFinder, base: str | None) -> ProposalReport:
    """Validate every proposal. With `base`, also check that no frozen version has changed since that commit."""
    problems = list(_changes_to_frozen_versions(root, base)) if base else []
    # A version that has changed would fail to load.
    frozen = [] if problems else list(frozen_samples(root))
    files = sorted(path for path in proposals_folder(root).glob("*") if path.name != "README.md")
    plain_files = []
    for path in files:
        if path.suffix == ".json" and path.is_file() and not path.is_symlink():
            plain_files.append(path)
        else:
            problems.append(f"{path}: a proposal is a plain file named <id>.json")
    problems += _problems_in(plain_files, frozen, finder)
    return ProposalReport(len(files), problems)


def _problems_in(files: Sequence[Path], frozen: Sequence[Sample], finder: RepoFinder) -> Iterator[str]:
    seen = Seen(frozen)
    for report in validate(files, strict=True, corpus=GitCorpus(finder, profile_named()), demand_corpus=True):
        for error in report.errors:
            yield f"{report.path}:{error.line or 1}: {error}"
        for sample in report.samples:
            if report.path.stem != sample.id or report.total > 1:
                yield f"{report.path}: a proposal holds one sample, and is named after its id"
            if "audit" in sample.row:
                yield f"{report.path}: audit: a proposal cannot bring its own verdict"
            earlier = seen.repeated_by(sample)
            # A proposal that has been frozen since may stay until it is cleared away.
            if earlier and earlier.id != sample.id:
                yield f"{report.path}: duplicates the sample {earlier.id}"
            seen.add(sample)


def _changes_to_frozen_versions(root: Path, base: str) -> Iterator[str]:
    """Git is asked, since digests alone would not do: a manifest can be rewritten along with its files."""
    commit = Repository.open(root).resolve(base)
    if commit is None:
        raise DataError(f"there is no commit {base} to compare with", path=root, fix="Fetch it, or set BASE.")
    at_base = _benchmark_paths(root, "ls-tree", "-r", "-z", "--name-only", commit)
    frozen_versions = {_version_of(path) for path in at_base} - {None, PROPOSALS, DRAFT}
    changed = _benchmark_paths(root, "diff", "-z", "--name-only", "--no-renames", "--relative", commit)
    untracked = _benchmark_paths(root, "ls-files", "-z", "--others", "--exclude-standard")
    for path in sorted(changed + untracked):
        if _version_of(path) in frozen_versions:
            yield f"{root / path}: a frozen version never changes"


def _benchmark_paths(root: Path, *arguments: str) -> list[str]:
    """The paths under benchmark/ that a git command lists with -z."""
    output = decode_path(git("-C", root, *arguments, "--", "benchmark"))
    return [path for path in output.split("\0") if path]


def _version_of(path: str) -> str | None:
    """`v1` for `benchmark/v1/samples.jsonl`, and None for a file in no version's folder."""
    version, separator, _ = path.removeprefix("benchmark/").partition("/")
    return version if separator else None
