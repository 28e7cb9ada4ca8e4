"""How one task of one repository stands: what it still has to offer, and its row in the status."""

from collections import Counter
from collections.abc import Sequence

from curation.campaigns.grow.candidates import RepoTask
from curation.campaigns.grow.status import Ending, RepoStatus
from curation.campaigns.grow.targets import Targets
from curation.samples.sample import Sample
from curation.workspace.recipe import GrowRepo


def useful_candidates(each: RepoTask, targets: Targets) -> list[Sample]:
    """Returns the waiting candidates for which the caps will probably leave room."""
    backlog = each.backlog
    if not each.proving.comes_first:
        return [] if backlog.is_given_up else backlog.waiting
    if backlog.is_given_up or targets.room_for(each.name, each.miner.task) <= len(backlog.running):
        return []
    full = targets.full_shortcuts(each.miner.task)
    return [
        sample for sample in backlog.waiting if full.isdisjoint(backlog.likely_shortcuts.get(sample.id, ()))
    ]


def status_of(each: RepoTask, targets: Targets, ending: Ending) -> RepoStatus:
    backlog = each.backlog
    # The drops of the last stage are those about which a curator can do something.
    drops = Counter(each.mined.dropped)
    if each.proving.comes_first and (backlog.finished or backlog.waiting):
        drops = Counter(attempt.reason for attempt in backlog.finished if attempt.reason)
    reason, count = next(iter(drops.most_common(1)), (None, 0))
    return RepoStatus(
        repo=each.name,
        task=each.miner.task,
        source=each.mined.source,
        considered=len(each.candidates) + sum(each.mined.dropped.values()),
        candidates=len(each.candidates),
        tried=len(backlog.finished),
        kept=len(each.samples),
        hard=sum(targets.tags.get(sample.id) == [] for sample in each.samples),
        seconds=round(each.mined.seconds + sum(attempt.cost.total for attempt in backlog.attempts), 1),
        cpu_seconds=round(each.mined.cpu_seconds + sum(attempt.cost.cpu for attempt in backlog.attempts), 1),
        main_reason=reason,
        main_reason_count=count,
        state=_state_of(each, targets, ending),
        failure=each.failure,
    )


def _state_of(each: RepoTask, targets: Targets, ending: Ending) -> str:
    waiting = len(each.backlog.waiting)
    running = len(each.backlog.running)
    if not each.mined.source:
        return "failed" if each.failure else "not mined yet"
    if running:
        return (
            "proving"
            if ending == "running"
            else f"stopped while proving {running}; {waiting + running:,} left"
        )
    if each.backlog.is_given_up and not each.proving.comes_first:
        return "done, and the rest stay unproven"
    if each.backlog.is_given_up:
        return "given up: see its logs, mend its settings, and pass --retry"
    if not waiting:
        return "done"
    if not each.proving.comes_first:
        return f"{waiting:,} left to prove"
    if targets.room_for(each.name, each.miner.task) <= 0:
        return "at its cap"
    return f"{waiting:,} left" if useful_candidates(each, targets) else "only easy ones are left"


def as_opened(repo_tasks: Sequence[RepoTask], before: Sequence[GrowRepo]) -> list[GrowRepo]:
    """The repositories that a child will be grown from. One that this run has not reached stays as it was `before`."""
    opened = [each.as_opened for each in repo_tasks if each.repo]
    unreached = {each.name for each in repo_tasks if not each.repo} | {
        each.entry.repo for each in repo_tasks if not each.repo
    }
    kept = {(entry.name, entry.folder): entry for entry in before if unreached & {entry.name, entry.repo}}
    return list(dict.fromkeys([*opened, *kept.values()]))
