"""What a health report comes to: each thing that a curator should act on, how, and the samples concerned."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from curation.checks.reasons import Reason
from curation.health.report import Finding, Health
from curation.samples.sample import Sample
from curation.scoring.shortcut import shortcuts
from curation.scoring.tagging import Tags

# Shares of fewer samples say little.
_FEWEST_FOR_A_SHARE = 10
_HIGH_REPO_SHARE = 0.5
_HIGH_GOLD_FILE_SHARE = 0.2
_HIGH_SHORTCUT_SHARE = 0.25
_LEAVE_OUT = "Leave them out of the freeze, or retire them with `arb freeze --retire`."


def findings_of(report: Health, samples: Sequence[Sample], tags: Tags) -> list[Finding]:
    by_task = defaultdict(list)
    for sample in samples:
        by_task[sample.task.name].append(sample)
    findings = list(_faults(report))
    for task, members in sorted(by_task.items()):
        if len(members) >= _FEWEST_FOR_A_SHARE:
            findings += _skews(task, members, tags)
    undated = [sample.id for sample in samples if not sample.date]
    remedy = "Set `metadata.merged_at`, so that `--after` and a split by time can place them."
    findings.append(Finding(what="They have no date.", remedy=remedy, samples=undated))
    return [finding for finding in findings if finding.samples]


def _faults(report: Health) -> Iterator[Finding]:
    for name, ids in report.leaks.items():
        yield Finding(what=Reason(name).meaning, remedy=Reason(name).remedy, samples=ids)
    yield Finding(
        what="They nearly duplicate an earlier sample.", remedy=_LEAVE_OUT, samples=list(report.duplicates)
    )
    yield Finding(
        what="The corpus lacks a gold file, so no system can find it.",
        remedy="Correct the gold with `arb freeze --correct`, or choose a `profile` that keeps the file.",
        samples=list(report.gold_absent),
    )
    yield Finding(
        what="The corpus holds only the start of a gold file.",
        remedy='Set `profile = "syntax"` in the recipe, which keeps whole files.',
        samples=list(report.gold_cut),
    )
    yield Finding(
        what="A gold file is given by the query, or has another role than the task asks for.",
        remedy="Mend the repository's `[roles]`, or correct the gold.",
        samples=list(report.gold_ineligible),
    )
    for name, shared in report.overlap.items():
        yield Finding(what=f"{name} has the same change.", remedy=_LEAVE_OUT, samples=list(shared))


def _skews(task: str, samples: Sequence[Sample], tags: Tags) -> Iterator[Finding]:
    for repo, ids in _large_groups(samples, lambda sample: [sample.repo], _HIGH_REPO_SHARE):
        yield Finding(
            what=f"{len(ids) / len(samples):.0%} of {task} comes from {repo}.",
            remedy="To speak of other repositories too, mine more of them, and set `max_repo_share` in `[balance]`.",
            samples=ids,
        )
    for file, ids in _large_groups(samples, lambda sample: sample.qualified_gold, _HIGH_GOLD_FILE_SHARE):
        yield Finding(
            what=f"{file} is gold in {len(ids) / len(samples):.0%} of {task}.",
            remedy="Set `max_gold_file_share` in `[balance]`.",
            samples=ids,
        )
    for name, ids in _large_groups(samples, lambda sample: tags.get(sample.id, ()), _HIGH_SHORTCUT_SHARE):
        meaning = shortcuts()[name].meaning if name in shortcuts() else name
        yield Finding(
            what=f"In {len(ids) / len(samples):.0%} of {task}, a gold file is {meaning}.",
            remedy=f"Compare systems on the hard samples, or set `max_shortcut_share.{name}` in `[balance]`.",
            samples=ids,
        )


def _large_groups(
    samples: Sequence[Sample], groups_of: Callable[[Sample], Iterable[str]], share: float
) -> list[tuple[str, list[str]]]:
    """Each group that holds more than the share of the samples, with their ids."""
    members = defaultdict(list)
    for sample in samples:
        for group in groups_of(sample):
            members[group].append(sample.id)
    return sorted((group, ids) for group, ids in members.items() if len(ids) > share * len(samples))
