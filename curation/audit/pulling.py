"""Bringing the verdict log into line with what the server holds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from curation.audit import pages
from curation.audit.studio import Annotation, StoredPage, Studio, StudioProject
from curation.audit.terms import AuditorKind
from curation.audit.verdicts import LOG_FORMAT, Verdict, by_annotation, extend_log, judged_digest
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

    verdicts: list[Verdict] = field(default_factory=list)
    # How many were skips.
    skipped: int = 0
    # What is wrong with each that could not be read.
    rejected: list[str] = field(default_factory=list)
    # The lines that the log gained.
    logged: list[Verdict] = field(default_factory=list)

    def read(
        self, project: StudioProject, stored_pages: Sequence[StoredPage], sample_ids: Collection[str]
    ) -> None:
        for page in stored_pages:
            for annotation in page.annotations if page.sample_id in sample_ids else ():
                if annotation.is_skip:
                    self.skipped += 1
                    continue
                try:
                    self.verdicts.append(_verdict(project, page, annotation))
                except (ValueError, AttributeError, KeyError) as problem:
                    where = f"task {page.id} (sample {page.sample_id}), by {annotation.last_edited_by}"
                    self.rejected.append(f"{where}: {problem}")

    def outdated(self, samples: Sequence[Sample]) -> list[Verdict]:
        """The verdicts on a form that their sample no longer has. They count for nothing."""
        digests = {sample.id: judged_digest(sample) for sample in samples}
        return [verdict for verdict in self.verdicts if verdict.digest != digests[verdict.sample_id]]


def pull(studio: Studio, samples: Sequence[Sample], log: Path, kinds: KindChoice) -> Pulled:
    """Log the verdicts on these samples, auditors' and adjudicators' alike, and withdraw those that are gone."""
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
        for project in projects:
            pulled.read(project, studio.pages(project), sample_ids)
    auditors = {verdict.auditor for verdict in pulled.verdicts}
    if unknown := sorted(set(kinds.auditors) - auditors):
        raise UsageError(
            f"{some(unknown)} gave no verdict", fix=f"The auditors are {some(sorted(auditors), 8)}."
        )

    def new_lines(logged: list[Verdict]) -> list[Verdict]:
        gone = _withdrawals(logged, pulled.verdicts, {project.key for project in projects}, sample_ids)
        return [*_changes(logged, pulled.verdicts, kinds), *gone]

    pulled.logged = extend_log(log, new_lines)
    return pulled


def log_again(log: Path, verdicts: Sequence[Verdict]) -> None:
    """Bring up to date those of the server's verdicts that the log has already, as after a change of overlap."""

    def new_lines(logged: list[Verdict]) -> list[Verdict]:
        known = {verdict.key for verdict in logged}
        return _changes(logged, [verdict for verdict in verdicts if verdict.key in known], KindChoice())

    extend_log(log, new_lines)


def _changes(logged: Sequence[Verdict], verdicts: Sequence[Verdict], kinds: KindChoice) -> list[Verdict]:
    """A line for each annotation that is new, or that is no longer as the log has it."""
    last_lines = by_annotation(logged)
    logged_kinds = {verdict.auditor: verdict.auditor_kind for verdict in logged}
    notes = {(verdict.annotation, verdict.auditor): verdict.notes for verdict in logged}
    changes = []
    for verdict in sorted(verdicts, key=lambda verdict: verdict.timestamp):
        last = last_lines.get(verdict.annotation)
        # An annotation that is opened and changed still holds the note of whoever made it.
        others_note = notes.get((verdict.annotation, verdict.overwrote), "")
        line = structs.replace(
            verdict,
            auditor_kind=kinds.of(verdict.auditor, logged_kinds),
            notes=verdict.notes.replace(others_note, "", 1).strip(),
            revision=last.revision if last else 0,
        )
        if line != last:
            changes.append(structs.replace(line, revision=line.revision + 1))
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
    for annotation, last in by_annotation(logged).items():
        was_looked_for = annotation.partition("/")[0] in project_keys and last.sample_id in sample_ids
        if was_looked_for and annotation not in on_server and not last.withdrawn:
            lines.append(structs.replace(last, withdrawn=True, revision=last.revision + 1))
    return lines


def _verdict(project: StudioProject, page: StoredPage, annotation: Annotation) -> Verdict:
    answers = pages.read_answers(page.data["paths"], annotation.result)
    auditor = annotation.last_edited_by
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
        overwrote="" if annotation.created_by == auditor else annotation.created_by,
    )
