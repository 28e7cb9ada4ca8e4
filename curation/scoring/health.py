"""What a curator must see before freezing: shortcuts, skew, leaks, and what the sample size can show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from curation.checks.duplicates import Seen
from curation.checks.leaks import gold_named
from curation.checks.rules import findings
from curation.core.jsonl import Json
from curation.corpus.corpus import Corpus, by_repo
from curation.corpus.profiles.published import TRUNCATED
from curation.repos.finder import RepoFinder
from curation.repos.history import is_shallow
from curation.retrieval.retrievers.controls import Churn, Random, Size, Twin
from curation.samples.sample import Sample, by_snapshot, snapshot_refs
from curation.scoring.evaluate import System
from curation.scoring.overlap import overlap
from curation.scoring.run import OVERALL, Run, by_task
from curation.scoring.statistics import detectable_difference

QUERY_BLIND = ("random", "churn", "size")
_FORMAT_VERSION = 1
_LEAKS = ("gold_in_query", "fix_in_query", "patch_in_query", "private_text", "gold_is_distractor")
_TOP = 3


def lacking_history(samples: Sequence[Sample], finder: RepoFinder) -> list[str]:
    """The repositories whose whole history up to the base commits is not at hand."""
    lacking = []
    for repo, refs in by_repo(snapshot_refs(samples)):
        commits = [ref.commit for ref in refs]
        repository = finder.at_hand(repo, commits)
        if not repository or repository.missing_commits(commits) or is_shallow(repository):
            lacking.append(repo)
    return lacking


def controls(lacking: Sequence[str]) -> list[System]:
    """Churn is scored only where there is history."""
    return [System(Random()), System(Churn(), leave_out=tuple(lacking)), System(Size()), System(Twin())]


def health(
    samples: Sequence[Sample],
    corpus: Corpus,
    runs: Sequence[Run],
    lacking: Sequence[str],
    others: Mapping[str, Path],
) -> Json:
    """`runs` holds the baselines and the controls; `others` the collections to check for overlap, by name."""
    groups = {OVERALL: list(samples)} | {
        t: [s for s in samples if s.task.name == t] for t in sorted({s.task.name for s in samples})
    }
    baselines = [by_task(run.details) for run in runs if run.about["mode"] != Random.mode]
    compared = baselines if len(baselines) > 1 else [by_task(run.details) for run in runs]
    dates = sorted(sample.date.date().isoformat() for sample in samples if sample.date)
    return {
        "schema_version": _FORMAT_VERSION,
        "samples": len(samples),
        "systems": [
            {
                "label": run.label,
                "control": run.about["mode"] == Random.mode,
                "MRR": {task: means["MRR"] for task, means in run.metrics.items() if "MRR" in means},
                "samples": len(run.details),
            }
            for run in runs
        ],
        "not_computed": {"churn": list(lacking)} if lacking else {},
        "tasks": {
            task: _skew(its)
            | {"detectable_difference": detectable_difference([run.get(task, []) for run in compared])}
            for task, its in groups.items()
        },
        "leaks": _leaks(samples),
        "duplicates": _duplicates(samples),
        **_gold_in_corpus(samples, corpus),
        "dates": {
            "earliest": min(dates, default=None),
            "latest": max(dates, default=None),
            "undated": len(samples) - len(dates),
            "by_year": dict(Counter(date[:4] for date in dates)),
        },
        "overlap": {name: overlap(samples, path) for name, path in others.items()},
    }


def _skew(samples: Sequence[Sample]) -> Json:
    def shares(values: Iterable[str]) -> Json:
        counts = sorted(Counter(values).items(), key=lambda item: (-item[1], item[0]))
        return {
            "distinct": len(counts),
            "top": [[name, count / len(samples)] for name, count in counts[:_TOP]],
        }

    return {
        "samples": len(samples),
        "repo": shares(sample.repo for sample in samples),
        "language": shares(sample.language for sample in samples),
        "gold_file": shares(f"{sample.repo}:{path}" for sample in samples for path in sample.gold_files),
    }


def _leaks(samples: Sequence[Sample]) -> dict[str, list[str]]:
    leaks = defaultdict(list)
    for sample in samples:
        # Samples tagged as naming their gold pass validation, and still belong here.
        reasons = {found.reason for found in findings(sample)} | {"gold_in_query" for _ in gold_named(sample)}
        for reason in (reason for reason in _LEAKS if reason in reasons):
            leaks[reason].append(sample.id)
    return dict(leaks)


def _duplicates(samples: Sequence[Sample]) -> dict[str, str]:
    seen, repeats = Seen(), {}
    for sample in samples:
        if earlier := seen.repeated_by(sample):
            repeats[sample.id] = earlier.id
        seen.add(sample)
    return repeats


def _gold_in_corpus(samples: Sequence[Sample], corpus: Corpus) -> Json:
    at = by_snapshot(samples)
    absent, cut = {}, {}
    missing = corpus.missing(list(at))
    for snapshot in corpus.snapshots(ref for ref in at if ref not in missing):
        for sample in at[snapshot.ref]:
            held = {path: snapshot.files[path] for path in sample.gold_files if path in snapshot.files}
            absent[sample.id] = [path for path in sample.gold_files if path not in held]
            cut[sample.id] = [
                path for path, document in held.items() if document.head.text.endswith(TRUNCATED)
            ]
    return {
        name: {id_: paths for id_, paths in its.items() if paths}
        for name, its in (("gold_absent", absent), ("gold_cut", cut))
    }
