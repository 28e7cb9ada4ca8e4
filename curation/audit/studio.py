"""Pushing candidates to Label Studio, and pulling verdicts back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import httpx

from curation.audit import pages
from curation.audit.decisions import Decision
from curation.audit.dossier import Dossier
from curation.audit.server import Access
from curation.audit.verdicts import Verdict, judged_digest
from curation.core.errors import ServiceError, UsageError, missing_extra
from curation.core.jsonl import Json
from curation.core.progress import progress
from curation.samples.sample import Sample
from curation.samples.task import Task

_TASKS_PER_REQUEST = 100
_MAX_TITLE = 50
# Titles need not be unique, so this tells our projects from a namesake.
_MARK = "Made by arb."

Prepare = Callable[[Sequence[Sample]], Iterator[Dossier]]


@dataclass(frozen=True)
class Pushed:
    task: str
    added: int
    already_there: int
    url: str


@dataclass
class Pulled:
    verdicts: list[Verdict] = field(default_factory=list)
    skipped: int = 0
    rejected: list[str] = field(default_factory=list)


class Studio:
    def __init__(self, access: Access, prefix: str = "arb"):
        try:
            from label_studio_sdk import LabelStudio
        except ImportError as error:
            raise missing_extra("label-studio-sdk", "audit") from error
        self._url, self._prefix = access.url, prefix
        with self._explaining():
            self._client = LabelStudio(base_url=access.url, api_key=access.token, timeout=300)

    def push(
        self,
        decisions: Sequence[Decision],
        prepare: Prepare,
        *,
        overlap: int | None,
        blind: bool,
        disputes: bool,
    ) -> list[Pushed]:
        """The server is asked what it has, so a push that died is completed by pushing again."""
        pushed = []
        with self._explaining():
            for task in _tasks_of([decision.sample for decision in decisions]):
                project = self._project(task, disputes) or self._create(task, disputes, overlap or 1)
                if overlap and overlap != project.maximum_annotations:
                    self._client.projects.update(project.id, maximum_annotations=overlap)
                there = {
                    (page["data"].get("sample_id"), page["data"].get("digest"))
                    for page in self._pages(project.id)
                }
                its = {d.sample.id: d for d in decisions if d.sample.task is task}
                new = [d.sample for d in its.values() if (d.sample.id, judged_digest(d.sample)) not in there]
                built = (
                    pages.page(
                        dossier, blind=blind, dispute=its[dossier.sample.id].verdicts if disputes else ()
                    )
                    for dossier in (prepare(new) if new else ())
                )
                self._import(project.id, built, len(new))
                url = f"{self._url}/projects/{project.id}/data?labeling=1"
                pushed.append(Pushed(task.name, len(new), len(its) - len(new), url))
        return pushed

    def pull(self, samples: Sequence[Sample], kind: str) -> Pulled:
        pulled, ids = Pulled(), {sample.id for sample in samples}
        with self._explaining(), progress("Pulling verdicts"):
            names = {user.id: user.email for user in self._client.users.list()}
            found = [(self._project(task, d), d) for task in _tasks_of(samples) for d in (False, True)]
            if not any(project for project, _ in found):
                raise ServiceError(
                    f"{self._url} has no project for these samples", fix="Push first, or set --project."
                )
            for project, disputes in found:
                for page in self._pages(project.id) if project else ():
                    for annotation in (
                        page["annotations"] or () if page["data"].get("sample_id") in ids else ()
                    ):
                        who = annotation.get("completed_by")
                        auditor = who.get("email") if isinstance(who, dict) else names.get(who)
                        role = {
                            "auditor": auditor or f"user {who}",
                            "auditor_kind": kind,
                            "adjudicates": disputes,
                        }
                        _take(pulled, page, annotation, role | {"overlap": project.maximum_annotations or 1})
        return pulled

    def _title(self, task: Task, disputes: bool) -> str:
        title = f"{self._prefix} {task.name}{' disputes' * disputes}"
        if len(title) > _MAX_TITLE:
            raise UsageError(
                f"the title {title!r} is over Label Studio's {_MAX_TITLE} characters",
                fix="Shorten --project.",
            )
        return title

    def _project(self, task: Task, disputes: bool) -> Any:
        title = self._title(task, disputes)
        ours = (
            p
            for p in self._client.projects.list(title=title)
            if p.title == title and _MARK in (p.description or "")
        )
        return min(ours, key=lambda project: project.id, default=None)

    def _create(self, task: Task, disputes: bool, overlap: int) -> Any:
        return self._client.projects.create(
            title=self._title(task, disputes),
            description=f"{task.question} {_MARK}",
            label_config=pages.project_config(task),
            expert_instruction=pages.guide(),
            maximum_annotations=overlap,
            show_skip_button=True,
            enable_empty_annotation=False,
            show_collab_predictions=True,
            model_version=pages.MODEL_VERSION,
        )

    def _pages(self, project: int) -> Iterator[Json]:
        """Paged, since one export of a large project times out."""
        for task in self._client.tasks.list(project=project, fields="all", page_size=_TASKS_PER_REQUEST):
            annotations = [its if isinstance(its, dict) else its.dict() for its in task.annotations or ()]
            yield {"id": task.id, "data": task.data, "annotations": annotations}

    def _import(self, project: int, built: Iterator[Json], total: int) -> None:
        with progress("Pushing", total) as advance:
            while batch := list(islice(built, _TASKS_PER_REQUEST)):
                # An import that is tried again may land twice.
                self._client.projects.import_tasks(project, request=batch, request_options={"max_retries": 0})
                advance(len(batch))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from label_studio_sdk.core.api_error import ApiError

        again = "Nothing is lost: run the command again."
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            fix = f"Is it running (`arb audit serve`)? {again}"
            raise ServiceError(
                f"cannot reach Label Studio at {self._url} ({type(error).__name__})", fix=fix
            ) from error
        except ApiError as error:
            if error.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                fix = "Set LABEL_STUDIO_API_KEY to a token from its Account & Settings page."
                raise ServiceError(f"Label Studio at {self._url} refuses the token", fix=fix) from error
            said = " ".join(str(error.body).split())[:200]
            raise ServiceError(f"Label Studio answered {error.status_code}: {said}", fix=again) from error


def _tasks_of(samples: Sequence[Sample]) -> list[Task]:
    return sorted({sample.task for sample in samples}, key=lambda task: task.name)


def _take(pulled: Pulled, page: Json, annotation: Json, role: Json) -> None:
    # A skip keeps its prefilled grades.
    if annotation.get("was_cancelled"):
        pulled.skipped += 1
        return
    data = page["data"]
    try:
        verdict, grades, notes = pages.read_answers(data, annotation.get("result") or ())
    except (ValueError, AttributeError) as problem:
        pulled.rejected.append(
            f"task {page['id']} (sample {data['sample_id']}), by {role['auditor']}: {problem}"
        )
        return
    seconds = annotation.get("lead_time")
    pulled.verdicts.append(
        Verdict(
            data["sample_id"],
            data["digest"],
            verdict=verdict,
            time=str(annotation["updated_at"]),
            grades=grades,
            notes=notes,
            seconds=seconds and round(seconds, 1),
            **role,
        )
    )
