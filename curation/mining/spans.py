"""Changed methods and lines of the shortlist, in base-commit line numbers, through PyDriller."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from curation.core.environment import secret_names
from curation.core.executor import Workers
from curation.core.jsonl import Json
from curation.core.progress import progress
from curation.repos.diffs import Hunk, parse_hunks
from curation.repos.git import Repository
from curation.samples.sample import Sample

_SAMPLES_PER_JOB = 40


@dataclass(frozen=True)
class _Job:
    repository: Repository
    samples: Sequence[Sample]


def with_spans(samples: Sequence[Sample], repository: Repository, workers: Workers) -> list[Sample]:
    """The samples with `gold_spans`, and `root_cause_symbols` where they have root causes."""
    jobs = (
        _Job(repository, samples[n : n + _SAMPLES_PER_JOB]) for n in range(0, len(samples), _SAMPLES_PER_JOB)
    )
    found: dict[str, Json] = {}
    with progress("Finding changed methods", len(samples)) as advance:
        for batch in workers.map(_locate, jobs):
            found |= batch
            advance(len(batch))
    return [sample.updated(gold=found[sample.id]) for sample in samples]


def spans_of(path: str, hunks: Iterable[Hunk], reason: str) -> list[Json]:
    return [
        {"path": path, "start_line": hunk.base_lines[0], "end_line": hunk.base_lines[1], "reason": reason}
        for hunk in hunks
    ]


def _locate(job: _Job) -> dict[str, Json]:
    import git
    from pydriller.domain.commit import ModifiedFile

    found = {}
    # PyDriller's own Repository writes to the repository's config, which must stay as it is.
    with git.Repo(job.repository.git_dir) as repo:
        repo.git.update_environment(**dict.fromkeys(secret_names(), ""), GIT_DIR=str(job.repository.git_dir))
        for sample in job.samples:
            causes, spans, symbols = sample.paths("root_cause_files"), [], []
            # Spans that a proof has narrowed leave out the methods that the failure does not need.
            known = sample.spans
            diffs = repo.commit(sample.base_commit).diff(
                sample.fix_commit, create_patch=True, unified=0, no_textconv=True
            )
            for diff in diffs:
                if diff.b_path and (diff.a_path in sample.gold_files or diff.a_path in causes):
                    file = ModifiedFile(diff)
                    hunks = [
                        h
                        for h in parse_hunks(file.diff)
                        if not known or (diff.a_path, *h.base_lines) in known
                    ]
                    spans += (
                        spans_of(diff.a_path, hunks, "changed by the fix")
                        if diff.a_path in sample.gold_files
                        else []
                    )
                    symbols += _touched(file.methods_before, hunks) if diff.a_path in causes else []
            found[sample.id] = {"gold_spans": spans, "root_cause_symbols": list(dict.fromkeys(symbols))}
    return found


def _touched(methods: Iterable[Any], hunks: Sequence[Hunk]) -> list[str]:
    def touches(method: Any, hunk: Hunk) -> bool:
        start, end = hunk.base_lines
        # What is inserted after a method's last line is no part of it.
        return bool(method.start_line <= end and start <= method.end_line - (hunk.old_count == 0))

    named = (method for method in methods if method.name and "(anonymous)" not in method.name)
    return [method.name for method in named if any(touches(method, hunk) for hunk in hunks)]
