"""Our projects on one Label Studio server, and their pages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from curation.audit import pages
from curation.audit.pages import NewPage
from curation.audit.server import Access
from curation.core.errors import ServiceError, UsageError, missing_extra
from curation.core.jsonl import Json, digest
from curation.samples.task import Task

PAGES_PER_REQUEST = 100
_MAX_TITLE_CHARS = 50
_MAX_MESSAGE_CHARS = 200
# Titles need not be unique, so this text in the description tells our projects from others.
_MARK = "Made by arb."
_ADVICE = "Press Label All Tasks. The most doubtful samples come first."
# `annotation/server/arb_guard.py` sets it.
_GUARD_HEADER = "X-Arb-Guard"


@dataclass(frozen=True, kw_only=True)
class StudioProject:
    """A project on the server. Each task has one to audit in, and one for disputes."""

    id: int
    # Tells it from a project with the same id on another server.
    key: str
    title: str
    # How many auditors see each page.
    overlap: int
    # It is the adjudicator's.
    disputes: bool
    # Its pages are laid out as this version of arb lays them out.
    is_current: bool = True


@dataclass(frozen=True, kw_only=True)
class Annotation:
    """What someone submitted on a page. The server stores any value, so `result` may hold anything."""

    id: int
    # E-mail addresses. They differ where one auditor has pressed Update on another's annotation.
    created_by: str
    last_edited_by: str
    edited_at: str
    result: Sequence[Json]
    # A skip keeps its prefilled grades, and so looks like an answer.
    is_skip: bool = False
    seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class StoredPage:
    """A page on the server. Its users can add and edit pages, so `data` may hold anything."""

    id: int
    data: Json
    annotations: Sequence[Annotation]
    is_prefilled: bool

    @property
    def sample_id(self) -> str:
        return str(self.data.get("sample_id"))

    @property
    def digest(self) -> str:
        return str(self.data.get("digest"))


class Studio:
    """A client for one Label Studio server. Call its methods within `explaining_errors`."""

    def __init__(self, access: Access, title_prefix: str = "arb"):
        try:
            from label_studio_sdk import LabelStudio
        except ImportError as error:
            raise missing_extra("label-studio-sdk", "audit") from error
        self.url = access.url
        self._title_prefix = title_prefix
        with self.explaining_errors():
            self._client = LabelStudio(base_url=access.url, api_key=access.token, timeout=300)

    @cached_property
    def is_guarded(self) -> bool:
        """Whether the server lets only its author change or delete an annotation, as that of `arb audit serve` does."""
        import httpx

        return _GUARD_HEADER in httpx.get(f"{self.url}/health", follow_redirects=True, timeout=60).headers

    def find_project(self, task: Task, *, disputes: bool) -> StudioProject | None:
        """Our oldest project with the task's title."""
        title = self._title(task, disputes=disputes)
        listed = self._client.projects.list(title=title)
        ours = [each for each in listed if each.title == title and _MARK in (each.description or "")]
        oldest = min(ours, key=lambda each: each.id, default=None)
        return _project(oldest, disputes=disputes) if oldest else None

    def create_project(self, task: Task, *, disputes: bool, overlap: int) -> StudioProject:
        """Create a project. It is not current until `lay_out` has ended, so that a push that died is completed."""
        created = self._client.projects.create(
            title=self._title(task, disputes=disputes),
            description=f"{task.question} {_MARK}",
            label_config=pages.project_config(task),
            maximum_annotations=overlap,
            show_skip_button=True,
            enable_empty_annotation=False,
            show_collab_predictions=True,
            model_version=pages.MODEL_VERSION,
        )
        return _project(created, disputes=disputes)

    def lay_out(self, project: StudioProject, task: Task) -> None:
        """Give the project this version's layout, guide and list of pages."""
        for view in self._client.views.list(project=project.id):
            # A tab that an auditor has named is theirs.
            if (view.data or {}).get("title") in (None, "Default", pages.list_view()["title"]):
                self._client.views.delete(str(view.id))
        self._client.views.create(project=project.id, data=pages.list_view())
        self._client.projects.update(
            project.id,
            label_config=pages.project_config(task),
            expert_instruction=pages.guide(),
            description=f"{task.question} {_ADVICE} {_MARK}",
        )

    def set_overlap(self, project: StudioProject, overlap: int) -> None:
        self._client.projects.update(project.id, maximum_annotations=overlap)

    def pages(self, project: StudioProject) -> list[StoredPage]:
        """The project's pages, read a hundred a request, since one export of a large project times out."""
        listed = self._client.tasks.list(project=project.id, fields="all", page_size=PAGES_PER_REQUEST)
        return [
            StoredPage(
                id=page.id,
                data=page.data,
                annotations=[self._annotation(each) for each in page.annotations or ()],
                is_prefilled=bool(page.total_predictions),
            )
            for page in listed
        ]

    def add_pages(self, project: StudioProject, new_pages: Sequence[NewPage]) -> None:
        # An import that is tried again may land twice.
        self._client.projects.import_tasks(project.id, request=new_pages, request_options={"max_retries": 0})

    def change_page(self, page: StoredPage, data: Json, *, overlap: int | None = None) -> None:
        """Replace a page's values. It leaves the queue once it has `overlap` annotations."""
        settings = (
            {} if overlap is None else {"overlap": overlap, "is_labeled": len(page.annotations) >= overlap}
        )
        self._client.tasks.update(str(page.id), data=data, **settings)

    def delete_page(self, page: StoredPage) -> None:
        self._client.tasks.delete(str(page.id))

    def queue_url(self, project: StudioProject) -> str:
        return f"{self.url}/projects/{project.id}/data?labeling=1"

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn the SDK's errors into ones that say what to do."""
        # The SDK lets httpx's errors through. Both come with the extra.
        import httpx
        from label_studio_sdk.core.api_error import ApiError

        try_again = "Nothing is lost: run the command again."
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = f"cannot reach Label Studio at {self.url} ({type(error).__name__})"
            raise ServiceError(cause, fix=f"Is it running (`arb audit serve`)? {try_again}") from error
        except ApiError as error:
            if error.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                fix = "Set LABEL_STUDIO_API_KEY to a token from its Account & Settings page."
                raise ServiceError(f"Label Studio at {self.url} refuses the token", fix=fix) from error
            message = " ".join(str(error.body).split())[:_MAX_MESSAGE_CHARS]
            raise ServiceError(
                f"Label Studio answered {error.status_code}: {message}", fix=try_again
            ) from error

    def _title(self, task: Task, *, disputes: bool) -> str:
        title = f"{self._title_prefix} {task.name}"
        if disputes:
            title += " disputes"
        if len(title) > _MAX_TITLE_CHARS:
            cause = f"the title {title!r} is over Label Studio's {_MAX_TITLE_CHARS} characters"
            raise UsageError(cause, fix="Shorten --project.")
        return title

    def _annotation(self, listed: Any) -> Annotation:
        stored: Json = listed if isinstance(listed, dict) else listed.dict()
        created_by = self._email(stored.get("completed_by"))
        seconds = stored.get("lead_time")
        return Annotation(
            id=stored["id"],
            created_by=created_by,
            last_edited_by=self._email(stored["updated_by"]) if stored.get("updated_by") else created_by,
            edited_at=str(stored["updated_at"]),
            result=stored.get("result") or (),
            is_skip=bool(stored.get("was_cancelled")),
            seconds=None if seconds is None else round(seconds, 1),
        )

    def _email(self, user: Any) -> str:
        """The e-mail address of a user, whom the server gives either whole or as an id."""
        email = user.get("email") if isinstance(user, dict) else self._emails.get(user)
        return email or f"user {user}"

    @cached_property
    def _emails(self) -> dict[int, str]:
        return {user.id: user.email for user in self._client.users.list()}


def _project(listed: Any, *, disputes: bool) -> StudioProject:
    return StudioProject(
        id=listed.id,
        key=digest([listed.id, listed.created_at.timestamp()])[:12],
        title=listed.title,
        overlap=listed.maximum_annotations or 1,
        disputes=disputes,
        is_current=_ADVICE in (listed.description or ""),
    )
