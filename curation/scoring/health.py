"""What a curator must see before freezing: shortcuts, skew, leaks, and what the sample size can show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from curation.checks.duplicates import Seen
from curation.checks.leaks import gold_named
from curation.checks.reasons import Reason
from curation.checks.rules import findings
from curation.corpus.corpus import Corpus, by_repo
from curation.corpus.profiles.published import TRUNCATED
from curation.repos.finder import RepoFinder
from curation.repos.history import is_shallow
from curation.retrieval.retrievers.controls import Churn, Random, Size, Twin
from curation.samples.sample import Sample, by_snapshot, snapshot_refs
from curation.scoring.evaluate import System
from curation.scoring.health_report import Dates, Health, Shares, SystemScore, TaskHealth
from curation.scoring.overlap import overlap
from curation.scoring.run import OVERALL, Run, by_task
from curation.scoring.statistics import detectable_difference

# The controls that never read the query.
QUERY_BLIND = ("random", "churn", "size")
_LEAKS = (
    Reason.GOLD_IN_QUERY,
    Reason.FIX_IN_QUERY,
    Reason.PATCH_IN_QUERY,
    Reason.PRIVATE_TEXT,
    Reason.GOLD_IS_DISTRACTOR,
)
_TOP_SHARES = 3


def lacking_history(samples: Sequence[Sample], finder: RepoFinder) -> list[str]:
    """The repositories whose whole history up to the base commits is not at hand."""
    lacking = []
    for repo, refs in by_repo(snapshot_refs(samples)):
        commits = [ref.commit for ref in refs]
        repository = finder.at_hand(repo, commits)
        if not repository or repository.missing_commits(commits) or is_shallow(repository):
            lacking.append(repo)
    return lacking


def controls(without_history: Sequence[str]) -> list[System]:
    """The control systems. Churn leaves out the repositories that have no history at hand."""
    churn = System(Churn(), leave_out=tuple(without_history))
    return [System(Random()), churn, System(Size()), System(Twin())]


def health(
    samples: Sequence[Sample],
    corpus: Corpus,
    runs: Sequence[Run],
    *,
    without_history: Sequence[str],
    overlap_with: Mapping[str, Path],
) -> Health:
    """`runs` holds the baselines and the controls; `overlap_with` has other collections, by name."""
    gold_absent, gold_cut = _gold_absent_and_cut(samples, corpus)
    return Health(
        schema_version=1,
        samples=len(samples),
        systems=[_system_score(run) for run in runs],
        not_computed={"churn": list(without_history)} if without_history else {},
        tasks=_tasks(samples, runs),
        leaks=_leaks(samples),
        duplicates=_duplicates(samples),
        gold_absent=gold_absent,
        gold_cut=gold_cut,
        dates=_dates(samples),
        overlap={name: overlap(samples, path) for name, path in overlap_with.items()},
    )


def _is_control(run: Run) -> bool:
    # All controls share one mode.
    return run.about["mode"] == Random.mode


def _system_score(run: Run) -> SystemScore:
    mrr = {task: means["MRR"] for task, means in run.metrics.items() if "MRR" in means}
    return SystemScore(label=run.label, control=_is_control(run), mrr=mrr, samples=len(run.details))


def _tasks(samples: Sequence[Sample], runs: Sequence[Run]) -> dict[str, TaskHealth]:
    groups = {OVERALL: list(samples)}
    for task in sorted({sample.task.name for sample in samples}):
        groups[task] = [sample for sample in samples if sample.task.name == task]
    # A difference takes two systems, so the controls stand in where there is only one baseline.
    baselines = [run for run in runs if not _is_control(run)]
    compared = baselines if len(baselines) > 1 else runs
    details_by_task = [by_task(run.details) for run in compared]
    tasks = {}
    for task, group in groups.items():
        gold_files = [f"{sample.repo}:{path}" for sample in group for path in sample.gold_files]
        tasks[task] = TaskHealth(
            samples=len(group),
            repo=_shares((sample.repo for sample in group), len(group)),
            language=_shares((sample.language for sample in group), len(group)),
            gold_file=_shares(gold_files, len(group)),
            detectable_difference=detectable_difference(
                [details.get(task, []) for details in details_by_task]
            ),
        )
    return tasks


def _shares(names: Iterable[str], sample_count: int) -> Shares:
    counts = Counter(names)
    commonest = sorted(counts, key=lambda name: (-counts[name], name))[:_TOP_SHARES]
    return Shares(distinct=len(counts), top=[(name, counts[name] / sample_count) for name in commonest])


def _leaks(samples: Sequence[Sample]) -> dict[str, list[str]]:
    leaks = defaultdict(list)
    for sample in samples:
        reasons = {finding.reason for finding in findings(sample)}
        # Samples tagged as naming their gold pass validation, and still belong here.
        if list(gold_named(sample)):
            reasons.add(Reason.GOLD_IN_QUERY)
        for leak in _LEAKS:
            if leak in reasons:
                leaks[leak.value].append(sample.id)
    return dict(leaks)


def _duplicates(samples: Sequence[Sample]) -> dict[str, str]:
    seen = Seen()
    duplicates = {}
    for sample in samples:
        earlier = seen.repeated_by(sample)
        if earlier:
            duplicates[sample.id] = earlier.id
        seen.add(sample)
    return duplicates


def _gold_absent_and_cut(
    samples: Sequence[Sample], corpus: Corpus
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """By sample id, the gold files that its snapshot lacks, and those that it holds only in part."""
    samples_at = by_snapshot(samples)
    missing = corpus.missing(list(samples_at))
    absent = defaultdict(list)
    cut = defaultdict(list)
    for snapshot in corpus.snapshots(ref for ref in samples_at if ref not in missing):
        for sample in samples_at[snapshot.ref]:
            for path in sample.gold_files:
                if path not in snapshot.files:
                    absent[sample.id].append(path)
                elif snapshot.files[path].head.text.endswith(TRUNCATED):
                    cut[sample.id].append(path)
    return dict(absent), dict(cut)


def _dates(samples: Sequence[Sample]) -> Dates:
    days = sorted(sample.date.date() for sample in samples if sample.date)
    return Dates(
        earliest=days[0].isoformat() if days else None,
        latest=days[-1].isoformat() if days else None,
        undated=len(samples) - len(days),
        by_year=dict(Counter(f"{day.year:04}" for day in days)),
    )
