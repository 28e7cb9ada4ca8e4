"""The lines and methods that a fix changes, in the base commit's line numbers, through PyDriller."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Protocol

from curation.core.environment import secret_names
from curation.core.executor import Workers
from curation.core.progress import progress
from curation.repos.diffs import FileChange, Hunk, changed_files, parse_hunks, paths_of
from curation.repos.git import Repository
from curation.samples.sample import Sample, Span

if TYPE_CHECKING:
    import git

_SAMPLES_PER_JOB = 40


class _Method(Protocol):
    """A method as PyDriller describes it."""

    name: str
    start_line: int
    end_line: int


def with_spans(samples: Sequence[Sample], repository: Repository, workers: Workers) -> list[Sample]:
    """The samples with `gold_spans`, and `root_cause_symbols` where they have root causes."""
    starts = range(0, len(samples), _SAMPLES_PER_JOB)
    jobs = (samples[start : start + _SAMPLES_PER_JOB] for start in starts)
    located: dict[str, Sample] = {}
    with progress("Finding changed methods", len(samples)) as advance:
        for batch in workers.map(partial(_locate_all, repository), jobs):
            located.update(batch)
            advance(len(batch))
    return [located[sample.id] for sample in samples]


def _locate_all(repository: Repository, samples: Sequence[Sample]) -> dict[str, Sample]:
    import git

    environment = dict.fromkeys(secret_names(), "") | {"GIT_DIR": str(repository.git_dir)}
    environment |= repository.variables | {"GIT_LITERAL_PATHSPECS": "1"}
    changes = changed_files(repository, [(sample.base_commit, sample.fix_commit or "") for sample in samples])
    # PyDriller's own Repository writes to the repository's config, which must stay as it is.
    with git.Repo(repository.git_dir) as repo:
        repo.git.update_environment(**environment)
        return {
            sample.id: _locate(repo, sample, files) for sample, files in zip(samples, changes, strict=True)
        }


def _locate(repo: "git.Repo", sample: Sample, files: Sequence[FileChange]) -> Sample:
    from pydriller.domain.commit import ModifiedFile

    class FileBefore(ModifiedFile):  # type: ignore[misc]
        """PyDriller would find the methods after the fix as well, which doubles the time."""

        source_code = None

    root_causes = sample.paths("root_cause_files")
    known_spans = sample.spans
    spans: list[Span] = []
    symbols: list[str] = []
    # Only these are read, since the repository may lack the content of others.
    wanted = {*sample.gold_files, *root_causes}
    paths = tuple(paths_of(file for file in files if file.old_path in wanted))
    if not paths:
        return sample.updated(gold={"gold_spans": [], "root_cause_symbols": []})
    base = repo.commit(sample.base_commit)
    diffs = base.diff(sample.fix_commit, paths, create_patch=True, unified=0, no_textconv=True, text=True)
    for diff in diffs:
        path = diff.a_path
        if not path or not diff.b_path or path not in wanted:
            continue
        file = FileBefore(diff)
        hunks = parse_hunks(file.diff)
        if known_spans:
            # A proof has narrowed the spans; methods that the failure does not need are left out.
            hunks = [hunk for hunk in hunks if Span(path, *hunk.base_lines) in known_spans]
        if path in sample.gold_files:
            spans += [Span(path, *hunk.base_lines) for hunk in hunks]
        if path in root_causes:
            symbols += _touched_methods(file.methods_before, hunks)
    rows = [{**span._asdict(), "reason": "changed by the fix"} for span in spans]
    return sample.updated(gold={"gold_spans": rows, "root_cause_symbols": list(dict.fromkeys(symbols))})


def _touched_methods(methods: Iterable[_Method], hunks: Sequence[Hunk]) -> list[str]:
    named = [method for method in methods if method.name and "(anonymous)" not in method.name]
    return [method.name for method in named if any(_touches(hunk, method) for hunk in hunks)]


def _touches(hunk: Hunk, method: _Method) -> bool:
    start, end = hunk.base_lines
    if hunk.old_count == 0:
        # What is inserted after a method's last line is no part of it.
        return method.start_line <= start < method.end_line
    return method.start_line <= end and start <= method.end_line
