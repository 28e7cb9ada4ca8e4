"""Bringing the server's pages into line with the candidates. Pushing again completes a push that died."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import msgspec

from curation.audit import pages
from curation.audit.decisions import Decision, State, decide, most_doubtful_first
from curation.audit.evidence import SLOTS, AuditEvidence
from curation.audit.pulling import log_overlap, remove_ended_disputes
from curation.audit.studio import PAGES_PER_REQUEST, Studio, StudioProject
from curation.audit.verdicts import judged_digest, read_log_so_far
from curation.core.errors import UsageError
from curation.core.progress import notice, progress
from curation.samples.sample import Sample, tasks_of
from curation.samples.task import Task

# Gathers the evidence for those samples that the server lacks. It is told, by id, the files that must have a slot.
GatherEvidence = Callable[[Sequence[Sample], Mapping[str, Sequence[str]]], Iterator[AuditEvidence]]


@dataclass(frozen=True, kw_only=True)
class PushOptions:
    """How the pushed samples are to be audited."""

    # What it has settled is not pushed.
    log: Path | None = None
    # How many auditors see each sample. None leaves a project as it is, and starts a new one with one.
    overlap: int | None = None
    # Prefill no grades, and hide the evidence. A project that is blind stays so.
    blind: bool = False
    # Push to the adjudicator's project, with the verdicts so far.
    disputes: bool = False


class Pushed(msgspec.Struct, frozen=True, kw_only=True):
    """What a push did to one task's project."""

    task: str
    added: int
    already_there: int
    # Pages of candidates that have changed since, and that were taken out of the queue.
    outdated: int
    # Where to audit.
    url: str


def push(
    studio: Studio, samples: Sequence[Sample], gather: GatherEvidence, options: PushOptions
) -> list[Pushed]:
    with studio.explaining_errors():
        # All are made first, so that an option that one project refuses changes none.
        pushes = [_Push(studio, task, samples, options) for task in tasks_of(samples)]
        done = [each.run(gather) for each in pushes]
    return [pushed for pushed in done if pushed]


class _Push:
    """A push to one task's project."""

    def __init__(self, studio: Studio, task: Task, samples: Sequence[Sample], options: PushOptions):
        self._studio = studio
        self._task = task
        self._samples = [sample for sample in samples if sample.task is task]
        self._options = options
        self._project = studio.find_project(task, disputes=options.disputes)
        self._pages = studio.pages(self._project) if self._project else []
        is_prefilled = any(page.is_prefilled for page in self._pages)
        if self._project and is_prefilled and options.blind:
            cause = f"the project {self._project.title!r} shows the proposed gold, so it cannot become blind"
            raise UsageError(cause, fix="Start a blind one beside it, with --project NAME.")
        self._blind = options.blind or (bool(self._pages) and not is_prefilled)

    def run(self, gather: GatherEvidence) -> Pushed | None:
        """Bring the project's pages up to date. Returns None where there is nothing to audit."""
        if self._project:
            self._project = self._with_overlap(self._project)
        wanted_state = State.DISPUTED if self._options.disputes else State.PENDING
        decisions = decide(self._samples, read_log_so_far(self._options.log))
        wanted = most_doubtful_first(each for each in decisions if each.by_auditors.state is wanted_state)
        if self._options.disputes:
            self._pages = remove_ended_disputes(self._studio, self._pages, decisions)
        if not self._project and not wanted:
            return None
        project = self._project or self._studio.create_project(
            self._task, disputes=self._options.disputes, overlap=self._options.overlap or 1
        )
        self._lay_out(project)
        outdated = self._retire_outdated_pages(project)
        on_server = {(page.sample_id, page.digest) for page in self._pages}
        new = [each for each in wanted if (each.sample.id, judged_digest(each.sample)) not in on_server]
        new = [each for each in new if _fits_a_page(each.sample)]
        if new:
            self._add(project, new, gather)
            self._pages = self._studio.pages(project)
        self._delete_duplicates()
        if not wanted and not outdated:
            return None
        return Pushed(
            task=self._task.name,
            added=len(new),
            already_there=len(wanted) - len(new),
            outdated=outdated,
            url=self._studio.queue_url(project),
        )

    def _with_overlap(self, project: StudioProject) -> StudioProject:
        """Set the project's overlap, and tell the log."""
        overlap = self._options.overlap or project.overlap
        if overlap != project.overlap:
            self._studio.set_overlap(project, overlap)
            project = replace(project, overlap=overlap)
        if self._options.log and self._options.log.exists():
            log_overlap(self._options.log, project)
        return project

    def _lay_out(self, project: StudioProject) -> None:
        if project.is_current:
            return
        # The server refuses a layout that shows a value which some page lacks.
        for page in self._pages:
            self._studio.change_page(page, pages.upgraded(page.data))
        self._studio.lay_out(project, self._task)
        self._pages = self._studio.pages(project)

    def _retire_outdated_pages(self, project: StudioProject) -> int:
        """Delete the pages of changed candidates. One with verdicts is only marked, since a leak still counts."""
        digests = {sample.id: judged_digest(sample) for sample in self._samples}
        count = 0
        for page in [page for page in self._pages if page.sample_id in digests]:
            is_outdated = page.digest != digests[page.sample_id]
            if is_outdated and not page.annotations:
                self._studio.delete_page(page)
            elif is_outdated:
                self._studio.change_page(page, pages.marked(page.data, outdated=True), overlap=1)
            elif pages.is_marked(page.data):
                # The candidate has been changed back.
                self._studio.change_page(
                    page, pages.marked(page.data, outdated=False), overlap=project.overlap
                )
            count += is_outdated and not pages.is_marked(page.data)
        return count

    def _add(self, project: StudioProject, decisions: Sequence[Decision], gather: GatherEvidence) -> None:
        disputes = {each.sample.id: each.verdicts if self._options.disputes else () for each in decisions}
        named = {
            each.sample.id: [
                path for verdict in disputes[each.sample.id] for path in verdict.gold(each.sample)
            ]
            for each in decisions
        }
        # Evidence comes by snapshot, and the queue serves pages in the order in which they were added.
        by_id = {
            each.sample.id: pages.page(each, blind=self._blind, dispute=disputes[each.sample.id])
            for each in gather([decision.sample for decision in decisions], named)
        }
        new_pages = (by_id[decision.sample.id] for decision in decisions)
        with progress("Pushing", len(decisions)) as advance:
            while batch := list(islice(new_pages, PAGES_PER_REQUEST)):
                self._studio.add_pages(project, batch)
                advance(len(batch))

    def _delete_duplicates(self) -> None:
        """Delete second copies of pages. A killed push's last import can land after the next push has looked."""
        seen = set()
        for page in sorted(self._pages, key=lambda page: (not page.annotations, page.id)):
            if (page.sample_id, page.digest) in seen and not page.annotations and "digest" in page.data:
                self._studio.delete_page(page)
            seen.add((page.sample_id, page.digest))


def _fits_a_page(sample: Sample) -> bool:
    count = len(sample.gold_files)
    if count > SLOTS:
        notice(f"{sample.id} has {count} gold files, and a page shows {SLOTS}. Audit it in a sheet.")
    return count <= SLOTS
