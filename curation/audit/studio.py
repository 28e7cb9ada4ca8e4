"""Pushing candidates to Label Studio, and pulling verdicts back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

# The errors that Label Studio's SDK raises are httpx's.
import httpx
import msgspec

from curation.audit import pages
from curation.audit.decisions import Decision
from curation.audit.dossier import Dossier
from curation.audit.server import Access
from curation.audit.terms import AuditorKind
from curation.audit.verdicts import Verdict, judged_digest
from curation.core.errors import ServiceError, UsageError, missing_extra
from curation.core.jsonl import Json
from curation.core.progress import progress
from curation.samples.sample import Sample
from curation.samples.task import Task

_PAGES_PER_REQUEST = 100
_MAX_TITLE_CHARS = 50
_MAX_MESSAGE_CHARS = 200
# Titles need not be unique, so this text in the description tells our projects from others.
_MARK = "Made by arb."

# Builds the dossiers of those samples that the server lacks.
MakeDossiers = Callable[[Sequence[Sample]], Iterator[Dossier]]


@dataclass(frozen=True, kw_only=True)
class PushOptions:
    """How the pushed samples are to be audited."""

    # How many auditors see each sample. None leaves a project as it is, and starts a new one with one.
    overlap: int | None = None
    # Prefill no grades, and hide the evidence.
    blind: bool = False
    # Push to the adjudicator's project, with the verdicts so far.
    disputes: bool = False


class Pushed(msgspec.Struct, frozen=True, kw_only=True):
    """What a push did to one task's project."""

    task: str
    added: int
    already_there: int
    # Where to audit.
    url: str


@dataclass
class Pulled:
    """What the server's annotations came to."""

    verdicts: list[Verdict] = field(default_factory=list)
    # How many were skips.
    skipped: int = 0
    # What is wrong with each that could not be read.
    rejected: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Project:
    """One of our projects on the server."""

    id: int
    # How many auditors see each page.
    overlap: int | None
    # It is the adjudicator's.
    disputes: bool


@dataclass(frozen=True)
class _StoredPage:
    """A page on the server. Its users can add and edit pages, so the JSON may hold anything."""

    id: int
    data: Json
    annotations: list[Json]


class Studio:
    """A client for our projects on one server: for each task one to audit in, and one for disputes."""

    def __init__(self, access: Access, title_prefix: str = "arb"):
        try:
            from label_studio_sdk import LabelStudio
        except ImportError as error:
            raise missing_extra("label-studio-sdk", "audit") from error
        self._url = access.url
        self._title_prefix = title_prefix
        with self._explaining_errors():
            self._client = LabelStudio(base_url=access.url, api_key=access.token, timeout=300)

    def push(
        self, decisions: Sequence[Decision], make_dossiers: MakeDossiers, options: PushOptions
    ) -> list[Pushed]:
        """Add the samples that the server lacks, so that pushing again completes a push that died."""
        pushed = []
        with self._explaining_errors():
            for task in _tasks_of([decision.sample for decision in decisions]):
                of_task = [decision for decision in decisions if decision.sample.task is task]
                pushed.append(self._push_task(task, of_task, make_dossiers, options))
        return pushed

    def pull(self, samples: Sequence[Sample], kind: AuditorKind) -> Pulled:
        """The verdicts on these samples, auditors' and adjudicators' alike."""
        pulled = Pulled()
        sample_ids = {sample.id for sample in samples}
        with self._explaining_errors(), progress("Pulling verdicts"):
            emails = {user.id: user.email for user in self._client.users.list()}
            for project in self._projects_for(samples):
                for page in self._pages(project):
                    if page.data.get("sample_id") in sample_ids:
                        _read_annotations(page, pulled, project=project, emails=emails, kind=kind)
        return pulled

    def _push_task(
        self, task: Task, decisions: Sequence[Decision], make_dossiers: MakeDossiers, options: PushOptions
    ) -> Pushed:
        project = self._find_project(task, disputes=options.disputes) or self._create_project(task, options)
        if options.overlap and options.overlap != project.overlap:
            self._client.projects.update(project.id, maximum_annotations=options.overlap)
        on_server = {(page.data.get("sample_id"), page.data.get("digest")) for page in self._pages(project)}
        samples = [decision.sample for decision in decisions]
        new = [sample for sample in samples if (sample.id, judged_digest(sample)) not in on_server]
        verdicts_by_id = {decision.sample.id: decision.verdicts for decision in decisions}

        def page_of(dossier: Dossier) -> pages.NewPage:
            dispute = verdicts_by_id[dossier.sample.id] if options.disputes else ()
            return pages.page(dossier, blind=options.blind, dispute=dispute)

        if new:
            self._import(project, map(page_of, make_dossiers(new)), len(new))
        return Pushed(
            task=task.name,
            added=len(new),
            already_there=len(samples) - len(new),
            url=f"{self._url}/projects/{project.id}/data?labeling=1",
        )

    def _projects_for(self, samples: Sequence[Sample]) -> list[_Project]:
        projects = []
        for task in _tasks_of(samples):
            for disputes in (False, True):
                if project := self._find_project(task, disputes=disputes):
                    projects.append(project)
        if not projects:
            fix = "Push first, or set --project."
            raise ServiceError(f"{self._url} has no project for these samples", fix=fix)
        return projects

    def _title(self, task: Task, *, disputes: bool) -> str:
        title = f"{self._title_prefix} {task.name}"
        if disputes:
            title += " disputes"
        if len(title) > _MAX_TITLE_CHARS:
            cause = f"the title {title!r} is over Label Studio's {_MAX_TITLE_CHARS} characters"
            raise UsageError(cause, fix="Shorten --project.")
        return title

    def _find_project(self, task: Task, *, disputes: bool) -> _Project | None:
        """Our oldest project with the task's title."""
        title = self._title(task, disputes=disputes)
        ours = []
        for listed in self._client.projects.list(title=title):
            if listed.title == title and _MARK in (listed.description or ""):
                ours.append(_Project(listed.id, listed.maximum_annotations, disputes))
        return min(ours, key=lambda project: project.id, default=None)

    def _create_project(self, task: Task, options: PushOptions) -> _Project:
        created = self._client.projects.create(
            title=self._title(task, disputes=options.disputes),
            description=f"{task.question} {_MARK}",
            label_config=pages.project_config(task),
            expert_instruction=pages.guide(),
            maximum_annotations=options.overlap or 1,
            show_skip_button=True,
            enable_empty_annotation=False,
            show_collab_predictions=True,
            model_version=pages.MODEL_VERSION,
        )
        return _Project(created.id, created.maximum_annotations, options.disputes)

    def _pages(self, project: _Project) -> Iterator[_StoredPage]:
        """The project's pages, a hundred a request, since one export of a large project times out."""
        for page in self._client.tasks.list(project=project.id, fields="all", page_size=_PAGES_PER_REQUEST):
            annotations = [
                annotation if isinstance(annotation, dict) else annotation.dict()
                for annotation in page.annotations or ()
            ]
            yield _StoredPage(page.id, page.data, annotations)

    def _import(self, project: _Project, new_pages: Iterator[pages.NewPage], total: int) -> None:
        with progress("Pushing", total) as advance:
            while batch := list(islice(new_pages, _PAGES_PER_REQUEST)):
                # An import that is tried again may land twice.
                self._client.projects.import_tasks(
                    project.id, request=batch, request_options={"max_retries": 0}
                )
                advance(len(batch))

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Turn the SDK's errors into ones that say what to do."""
        from label_studio_sdk.core.api_error import ApiError

        try_again = "Nothing is lost: run the command again."
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"cannot reach Label Studio at {self._url} ({type(error).__name__})"
            raise ServiceError(cause, fix=f"Is it running (`arb audit serve`)? {try_again}") from error
        except ApiError as error:
            if error.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                fix = "Set LABEL_STUDIO_API_KEY to a token from its Account & Settings page."
                raise ServiceError(f"Label Studio at {self._url} refuses the token", fix=fix) from error
            message = " ".join(str(error.body).split())[:_MAX_MESSAGE_CHARS]
            raise ServiceError(
                f"Label Studio answered {error.status_code}: {message}", fix=try_again
            ) from error


def _tasks_of(samples: Sequence[Sample]) -> list[Task]:
    return sorted({sample.task for sample in samples}, key=lambda task: task.name)


def _read_annotations(
    page: _StoredPage, pulled: Pulled, *, project: _Project, emails: Mapping[int, str], kind: AuditorKind
) -> None:
    """Add each of the page's annotations to `pulled`: as a verdict, a skip or a rejection."""
    sample_id = page.data["sample_id"]
    for annotation in page.annotations:
        # A skip keeps its prefilled grades, and so looks like an answer.
        if annotation.get("was_cancelled"):
            pulled.skipped += 1
            continue
        auditor = _auditor_of(annotation, emails)
        try:
            answers = pages.read_answers(page.data["paths"], annotation.get("result") or ())
        except (ValueError, AttributeError) as problem:
            pulled.rejected.append(f"task {page.id} (sample {sample_id}), by {auditor}: {problem}")
            continue
        seconds = annotation.get("lead_time")
        verdict = Verdict(
            schema_version=1,
            sample_id=sample_id,
            digest=page.data["digest"],
            auditor=auditor,
            auditor_kind=kind,
            verdict=answers.verdict,
            time=str(annotation["updated_at"]),
            grades=answers.grades,
            notes=answers.notes,
            adjudicates=project.disputes,
            overlap=project.overlap or 1,
            seconds=None if seconds is None else round(seconds, 1),
        )
        pulled.verdicts.append(verdict)


def _auditor_of(annotation: Json, emails: Mapping[int, str]) -> str:
    """The annotator's e-mail address. The server gives either a whole user or only an id."""
    user: Any = annotation.get("completed_by")
    email = user.get("email") if isinstance(user, dict) else emails.get(user)
    return email or f"user {user}"
