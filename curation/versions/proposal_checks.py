"""`arb check-proposals`. It reads a contributor's files, and runs none of them."""

from collections.abc import Iterator
from pathlib import Path

from curation.checks.duplicates import Seen
from curation.checks.validate import validate
from curation.core.errors import DataError
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.repos.finder import RepoFinder
from curation.repos.git import Repository, decode_path, git
from curation.versions.proposals import frozen_samples, proposals_folder
from curation.workspace.version import DRAFT, PROPOSALS


def check_proposals(root: Path, finder: RepoFinder, base: str | None) -> tuple[int, list[str]]:
    """How many proposals there are, and every problem."""
    problems = list(_frozen_changes(root, base)) if base else []
    frozen = list(frozen_samples(root)) if not problems else []
    files = sorted(path for path in proposals_folder(root).glob("*") if path.name != "README.md")
    plain = [path for path in files if path.suffix == ".json" and path.is_file() and not path.is_symlink()]
    problems += [f"{path}: a proposal is a plain file named <id>.json" for path in files if path not in plain]
    seen = Seen(frozen)
    for report in validate(plain, strict=True, corpus=GitCorpus(finder, profile_named()), demand_corpus=True):
        problems += [f"{report.path}:{problem.line or 1}: {problem}" for problem in report.errors]
        for sample in report.samples:
            if report.path.stem != sample.id or report.total > 1:
                problems.append(f"{report.path}: a proposal holds one sample, and is named after its id")
            if "audit" in sample.row:
                problems.append(f"{report.path}: audit: a proposal cannot bring its own verdict")
            # A proposal that has been frozen since may stay until it is cleared away.
            if (earlier := seen.repeated_by(sample)) and earlier.id != sample.id:
                problems.append(f"{report.path}: repeats the sample {earlier.id}")
            seen.add(sample)
    return len(files), problems


def _frozen_changes(root: Path, base: str) -> Iterator[str]:
    """Digests alone would not do: a manifest can be rewritten along with its files."""
    commit = Repository.open(root).resolve(base)
    if commit is None:
        raise DataError(f"there is no commit {base} to compare with", path=root, fix="Fetch it, or set BASE.")

    def paths(*arguments: str) -> list[str]:
        return decode_path(git("-C", root, *arguments, "--", "benchmark")).split("\0")[:-1]

    frozen = {
        path.split("/")[1]
        for path in paths("ls-tree", "-r", "-z", "--name-only", commit)
        if path.count("/") > 1
    }
    changed = paths("diff", "-z", "--name-only", "--no-renames", "--relative", commit)
    for path in sorted([*changed, *paths("ls-files", "-z", "--others", "--exclude-standard")]):
        if path.count("/") > 1 and path.split("/")[1] in frozen - {PROPOSALS, DRAFT}:
            yield f"{root / path}: a frozen version never changes"
