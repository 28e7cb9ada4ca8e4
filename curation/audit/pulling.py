"""Bringing the verdict log into line with what the server holds."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import UNSET, structs

from curation.audit import pages
from curation.audit.added_gold import CheckGold
from curation.audit.decisions import Decision, State, decide
from curation.audit.studio import Annotation, StoredPage, Studio, StudioProject
from curation.audit.terms import AuditorKind, VerdictName
from curation.audit.verdicts import LOG_FORMAT, Verdict, by_annotation, extend_log, judged_digest, read_log
from curation.core.errors import ServiceError, UsageError, some
from curation.core.progress import progress
from curation.samples.sample import Sample, tasks_of


@dataclass(frozen=True)
class KindChoice:
    """Which auditors are people, and which are models. One of whom nothing is said stays as the log has them."""

    kind: AuditorKind | None = None
    # Those whom `kind` is about. None named means all.
    auditors: Collection[str] = ()

    def of(self, auditor: str, logged: Mapping[str, AuditorKind]) -> AuditorKind:
        if self.kind and (not self.auditors or auditor in self.auditors):
            return self.kind
        return logged.get(auditor, AuditorKind.HUMAN)


@dataclass
class Pulled:
    """What the server's annotations came to."""

    # Refused ones too.
    verdicts: list[Verdict] = field(default_factory=list)
    # How many were skips.
    skipped: int = 0
    # What is wrong with each that cannot count, as long as its sample awaits a verdict.
    rejected: list[str] = field(default_factory=list)
    # How many verdicts are gone from a server on which anyone may have deleted them. They still count.
    vanished: int = 0
    # The lines that the log gained.
    logged: list[Verdict] = field(default_factory=list)

    def read(
        self, project: StudioProject, stored_pages: Sequence[StoredPage], sample_ids: Collection[str]
    ) -> None:
        for page in stored_pages:
            for annotation in page.annotations if page.sample_id in sample_ids else ():
                if annotation.is_skip:
                    self.skipped += 1
                else:
                    self.verdicts.append(_verdict(project, page, annotation))

    def outdated(self, samples: Sequence[Sample]) -> list[Verdict]:
        """The verdicts on a form that their sample no longer has. They count for nothing."""
        digests = {sample.id: judged_digest(sample) for sample in samples}
        return [verdict for verdict in self.verdicts if verdict.digest != digests[verdict.sample_id]]


def pull(
    studio: Studio, samples: Sequence[Sample], log: Path, kinds: KindChoice, check_gold: CheckGold
) -> Pulled:
    """Log the verdicts of auditors and adjudicators on these samples, and withdraw those that their authors deleted."""
    pulled = Pulled()
    sample_ids = {sample.id for sample in samples}
    with studio.explaining_errors(), progress("Pulling verdicts"):
        found = [
            studio.find_project(task, disputes=disputes)
            for task in tasks_of(samples)
            for disputes in (False, True)
        ]
        projects = [project for project in found if project]
        if not projects:
            raise ServiceError(
                f"{studio.url} has no project for these samples", fix="Push first, or set --project."
            )
        stored = {project: studio.pages(project) for project in projects}
        is_guarded = studio.is_guarded
    for project, own_pages in stored.items():
        pulled.read(project, own_pages, sample_ids)
    by_id = {sample.id: sample for sample in samples}
    pulled.verdicts = [_checked(verdict, by_id[verdict.sample_id], check_gold) for verdict in pulled.verdicts]
    auditors = {verdict.auditor for verdict in pulled.verdicts}
    if unknown := sorted(set(kinds.auditors) - auditors):
        raise UsageError(
            f"{some(unknown)} gave no verdict", fix=f"The auditors are {some(sorted(auditors), 8)}."
        )

    def new_lines(logged: list[Verdict]) -> list[Verdict]:
        gone = _withdrawals(logged, pulled.verdicts, {project.key for project in projects}, sample_ids)
        pulled.vanished = 0 if is_guarded else len(gone)
        # These stand apart from their annotations, so that a later pull from a guarded server leaves them alone.
        kept = [] if is_guarded else [structs.replace(line, annotation="", withdrawn=False) for line in gone]
        return [*_changes(logged, pulled.verdicts, kinds), *gone, *kept]

    pulled.logged = extend_log(log, new_lines)
    decisions = decide(samples, read_log(log))
    unsettled = {
        each.sample.id: judged_digest(each.sample) for each in decisions if not each.by_auditors.is_settled
    }
    last = {
        verdict.key: verdict for verdict in sorted(pulled.verdicts, key=lambda verdict: verdict.timestamp)
    }
    pulled.rejected = [
        f"sample {verdict.sample_id}, by {verdict.auditor}: {verdict.refused}"
        for verdict in last.values()
        if verdict.refused and unsettled.get(verdict.sample_id) == verdict.digest
    ]
    with studio.explaining_errors():
        for project in filter(lambda each: each.disputes, projects):
            remove_ended_disputes(studio, stored[project], decisions)
    return pulled


def remove_ended_disputes(
    studio: Studio, stored_pages: Sequence[StoredPage], decisions: Sequence[Decision]
) -> list[StoredPage]:
    """Deletes the adjudicator's pages of disputes that are over, or whose verdicts have changed. Returns the others."""
    disputes = {
        each.sample.id: pages.dispute_digest(each.verdicts) if each.state is State.DISPUTED else None
        for each in decisions
    }
    kept = []
    for page in stored_pages:
        if (
            page.annotations
            or page.sample_id not in disputes
            or page.data.get("dispute", "") == disputes[page.sample_id]
        ):
            kept.append(page)
        else:
            studio.delete_page(page)
    return kept


def _checked(verdict: Verdict, sample: Sample, check_gold: CheckGold) -> Verdict:
    """An acceptance must say what the gold is."""
    if verdict.refused or verdict.verdict != VerdictName.VALID or verdict.digest != judged_digest(sample):
        return verdict
    try:
        if not verdict.grades and not sample.no_gold:
            raise ValueError("it says valid, but grades no file")
        check_gold(sample, verdict.gold(sample))
    except ValueError as problem:
        return structs.replace(verdict, withdrawn=True, refused=str(problem))
    return verdict


def log_overlap(log: Path, project: StudioProject) -> None:
    """Tells the log how many auditors a project asks now. It would else accept a sample on too few verdicts."""

    def new_lines(logged: list[Verdict]) -> list[Verdict]:
        own = [
            line for line in by_annotation(logged).values() if line.annotation.startswith(f"{project.key}/")
        ]
        return [
            structs.replace(line, overlap=project.overlap, revision=line.revision + 1)
            for line in own
            if line.overlap != project.overlap
        ]

    extend_log(log, new_lines)


def _changes(logged: Sequence[Verdict], verdicts: Sequence[Verdict], kinds: KindChoice) -> list[Verdict]:
    """A line for each annotation that is new, or that is no longer as the log has it."""
    last_lines = by_annotation(logged)
    logged_kinds = {verdict.auditor: verdict.auditor_kind for verdict in logged}
    on_annotation = defaultdict(list)
    for line in last_lines.values():
        on_annotation[line.annotation].append(line)
    changes = []
    for verdict in sorted(verdicts, key=lambda verdict: verdict.timestamp):
        last = last_lines.get((verdict.annotation, verdict.auditor))
        notes = verdict.notes
        # An annotation that several have changed still holds the notes of the others.
        for other in on_annotation[verdict.annotation]:
            notes = notes if other is last else notes.replace(other.notes, "", 1).strip()
        kind = kinds.of(verdict.auditor, logged_kinds)
        line = structs.replace(verdict, auditor_kind=kind, notes=notes, revision=last.revision if last else 0)
        if line != last:
            revision = max((each.revision for each in on_annotation[verdict.annotation]), default=0) + 1
            changes.append(structs.replace(line, revision=revision))
    return changes


def _withdrawals(
    logged: Sequence[Verdict],
    verdicts: Sequence[Verdict],
    project_keys: Collection[str],
    sample_ids: Collection[str],
) -> list[Verdict]:
    """A line for each logged annotation that is no longer in one of these projects."""
    # The log may be all that is left of a project that is gone, or on another server.
    on_server = {verdict.annotation for verdict in verdicts}
    lines = []
    # Whoever had overwritten an annotation could take back no more than their own verdict.
    for annotation, last in {
        annotation: line for (annotation, _), line in by_annotation(logged).items()
    }.items():
        was_looked_for = annotation.partition("/")[0] in project_keys and last.sample_id in sample_ids
        if was_looked_for and annotation not in on_server and not last.withdrawn:
            lines.append(structs.replace(last, withdrawn=True, revision=last.revision + 1))
    return lines


def _verdict(project: StudioProject, page: StoredPage, annotation: Annotation) -> Verdict:
    auditor = annotation.last_edited_by
    answers = pages.read_answers(page.data.get("paths"), annotation.result)
    return Verdict(
        schema_version=LOG_FORMAT,
        sample_id=page.sample_id,
        digest=page.digest,
        auditor=auditor,
        auditor_kind=AuditorKind.HUMAN,
        verdict=answers.verdict.value,
        time=annotation.edited_at,
        grades=answers.grades,
        notes=answers.notes,
        adjudicates=project.disputes,
        overlap=project.overlap,
        seconds=annotation.seconds,
        annotation=f"{project.key}/{annotation.id}",
        withdrawn=bool(answers.fault),
        refused=answers.fault or UNSET,
        overwrote="" if annotation.created_by == auditor else annotation.created_by,
    )
