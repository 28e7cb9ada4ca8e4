"""Which state of the base branch a CI job ran with. A `pull_request` job tests the merge, not the commit alone."""

import re

import zstandard

from curation.languages.file_kinds import Role
from curation.mining.change import Change, Check, timestamp
from curation.mining.repository import MinedRepository
from curation.repos.diffs import changed_files

# The subject of the trial merge, which the checkout step prints.
_TRIAL_MERGE = re.compile(rb"Merge ([0-9a-f]{40}) into ([0-9a-f]{40})")
# The checkout is among a job's first steps.
_LOG_START_BYTES = 2 * 2**20


def base_branch_change(repo: MinedRepository, change: Change, red: Check, green: Check) -> str | None:
    """What changed in the base branch between two attempts of a job, or None if nothing did that a test could see."""
    before = _tested_base(repo, change, red)
    after = _tested_base(repo, change, green)
    if before == after:
        return None
    moved = f"from {before[:10]} to {after[:10]}"
    repo.fetch([before, after])
    if repo.git.missing_commits([before, after]):
        return moved
    [files] = changed_files(repo.git, [(before, after)], renames=False)
    only_docs = all(repo.roles(file.path) is Role.DOCS for file in files)
    return None if only_docs else moved


def _tested_base(repo: MinedRepository, change: Change, check: Check) -> str:
    """The commit that the log names, or else the tip of the base branch when the run started."""
    if check.log:
        with zstandard.open(check.log) as stream:
            start = stream.read(_LOG_START_BYTES)
        for head, base in _TRIAL_MERGE.findall(start):
            if head.decode() == check.commit:
                return str(base.decode())
    before = f"--before={timestamp(check.started_at)}"
    return repo.git.text("rev-list", "--first-parent", "--max-count=1", before, change.base) or change.base
