"""What a curator must see before freezing: shortcuts, skew, leaks, and what the sample size can show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path

from msgspec import structs

from curation.benchmark import Benchmark
from curation.checks.duplicates import Seen
from curation.checks.leaks import gold_named
from curation.checks.reasons import Reason
from curation.checks.rules import findings
from curation.corpus.corpus import Corpus
from curation.corpus.profiles.published import TRUNCATED
from curation.health.findings import findings_of
from curation.health.overlap import overlap
from curation.health.precision import borne_out_by_proofs, by_hardness
from curation.health.report import Dates, Health, Shares, ShortcutCounts, SystemScore, TaskHealth
from curation.health.unjudged import judged_shares
from curation.retrieval.retrievers.controls import Churn, Patch, Random, Size, Twin
from curation.retrieval.retrievers.fitted import Fitted
from curation.samples.sample import Sample, by_snapshot
from curation.scoring.run import MISSING, OVERALL, Run, by_task
from curation.scoring.shortcut import shortcuts
from curation.scoring.statistics import detectable_difference
from curation.scoring.system import System
from curation.scoring.tagging import HARD, Tags

# The controls that never read the query.
QUERY_BLIND = ("random", "churn", "size", "fitted", "fitted-on-hard")
_LEAKS = (
    Reason.GOLD_IN_QUERY,
    Reason.FIX_IN_QUERY,
    Reason.PATCH_IN_QUERY,
    Reason.PRIVATE_TEXT,
    Reason.GOLD_IS_DISTRACTOR,
)
_TOP_SHARES = 3


def controls(benchmark: Benchmark) -> list[System]:
    """Returns the control systems. Those that read history leave out the repositories that have none here."""
    leave_out = tuple(benchmark.without_history)
    systems = [System(Random()), System(Churn(), leave_out=leave_out), System(Size()), System(Twin())]
    if any(sample.query.reviewed_patch for sample in benchmark.samples):
        systems.append(System(Patch()))
    # They were fitted under `fair`, and a gate that a published recipe passes must stay passed.
    if not benchmark.rules.is_published:
        systems += [System(Fitted(on), leave_out=leave_out) for on in ("all", HARD)]
    return systems


def health(benchmark: Benchmark, runs: Sequence[Run], overlap_with: Mapping[str, Path]) -> Health:
    """Measures a benchmark. `runs` holds the baselines and the controls, and `overlap_with` other collections."""
    samples = benchmark.samples
    tags = benchmark.tags
    gold_absent, gold_cut = _gold_absent_and_cut(samples, benchmark.corpus)
    # Under any protocol, the controls rank only what `fair` allows.
    ineligible = {sample.id: benchmark.fair_rules.ineligible_gold(sample) for sample in samples}
    precision = {
        "audit": benchmark.provenance.precision or {},
        "proof": by_hardness(borne_out_by_proofs(samples), tags),
    }
    report = Health(
        schema_version=1,
        samples=len(samples),
        systems=[_system_score(run, benchmark.hard.ids) for run in runs],
        not_computed={each.label: list(each.leave_out) for each in controls(benchmark) if each.leave_out},
        protocol=benchmark.protocol,
        tasks=_tasks(benchmark, runs, ineligible),
        gold_ineligible={sample_id: paths for sample_id, paths in ineligible.items() if paths},
        leaks=_leaks(samples),
        duplicates=_duplicates(samples),
        gold_absent=gold_absent,
        gold_cut=gold_cut,
        dates=_dates(samples),
        overlap={name: overlap(samples, path, benchmark.finder) for name, path in overlap_with.items()},
        judged=judged_shares([run for run in runs if not run.is_control], benchmark),
        precision={check: tallies for check, tallies in precision.items() if tallies},
    )
    return structs.replace(report, findings=findings_of(report, samples, tags))


def _system_score(run: Run, hard: Set[str]) -> SystemScore:
    return SystemScore(
        label=run.label,
        control=run.is_control,
        mrr=_mrr_by_task(run),
        hard_mrr=_mrr_by_task(run.sliced(HARD, hard)),
        samples=len(run.details) - len(run.with_status(MISSING)),
    )


def _mrr_by_task(run: Run) -> dict[str, float]:
    return {task: means["MRR"] for task, means in run.metrics.items() if "MRR" in means}


def _shortcut_counts(samples: Sequence[Sample], tags: Tags, unchecked: Set[str]) -> ShortcutCounts:
    tagged = [tags[sample.id] for sample in samples if sample.id in tags]
    counts = Counter(name for names in tagged for name in names)
    return ShortcutCounts(
        answered={name: counts[name] for name in sorted({*shortcuts(), *counts})},
        hard=sum(not names for names in tagged),
        untagged=len(samples) - len(tagged),
        unchecked=sum(sample.id in unchecked for sample in samples),
    )


def _tasks(
    benchmark: Benchmark, runs: Sequence[Run], ineligible: Mapping[str, list[str]]
) -> dict[str, TaskHealth]:
    samples = benchmark.samples
    groups = {OVERALL: list(samples)}
    for task in sorted({sample.task.name for sample in samples}):
        groups[task] = [sample for sample in samples if sample.task.name == task]
    # A difference takes two systems, so the controls stand in where there is only one baseline.
    baselines = [run for run in runs if not run.is_control]
    compared = baselines if len(baselines) > 1 else runs
    details_by_task = [by_task(run.details) for run in compared]
    tasks = {}
    for task, group in groups.items():
        gold_files = [name for sample in group for name in sample.qualified_gold]
        ineligible_count = sum(len(ineligible[sample.id]) for sample in group)
        tasks[task] = TaskHealth(
            shortcuts=_shortcut_counts(group, benchmark.tags, benchmark.hard.unchecked),
            proven=sum(sample.is_proven for sample in group),
            beyond_controls=0 < ineligible_count == len(gold_files),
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
