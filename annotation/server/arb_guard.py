"""Keeps each verdict its author's. Label Studio Community lets any member change or delete any annotation.

It runs in Label Studio's environment, which `arb_settings` points to it.
"""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from rest_framework.exceptions import PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

# Tells `arb audit pull` that an annotation which is gone was deleted by its author.
HEADER = "X-Arb-Guard"
# The other actions of the task list delete, copy or rewrite annotations in bulk.
_HARMLESS_ACTIONS = ("next_task", "delete_tasks_predictions")


def _refuse_removals(view: object, request: Request) -> None:
    if request.method in SAFE_METHODS:
        return
    removed = _removed_by(request, type(view).__name__, request.parser_context["kwargs"].get("pk"))
    if (
        removed is not None
        and removed.filter(was_cancelled=False).exclude(completed_by=request.user).exists()
    ):
        raise PermissionDenied("That would remove another auditor's verdict.")


def _removed_by(request: Request, view: str, key: int | None) -> QuerySet | None:
    """The annotations that a request would do away with. A curator may delete a whole project of their own."""
    from tasks.models import Annotation

    every = Annotation.objects.all()
    action = request.query_params.get("id")
    match view, request.method:
        case ("AnnotationAPI", "DELETE") | ("AnnotationConvertAPI", _):
            return every.filter(id=key)
        case "TaskAPI", "DELETE":
            return every.filter(task_id=key)
        case "ProjectTaskListAPI", "DELETE":
            return every.filter(project_id=key)
        case "ProjectAPI", "DELETE":
            return every.filter(project_id=key).exclude(project__created_by=request.user)
        case "ProjectActionsAPI", _ if action not in _HARMLESS_ACTIONS:
            return every.filter(project_id=request.query_params.get("project"))
    return None


class Middleware:
    """Has Update on another's annotation save to one's own, and refuses to delete what another has said."""

    def __init__(self, get_response):
        from rest_framework.views import APIView
        from tasks.api import AnnotationAPI

        check_permissions = APIView.check_permissions

        def check_more(view: APIView, request: Request) -> None:
            check_permissions(view, request)
            _refuse_removals(view, request)

        self._get_response = get_response
        APIView.check_permissions = check_more
        AnnotationAPI.get_object = _own_annotation

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self._get_response(request)
        response[HEADER] = "1"
        return response


def _own_annotation(view):
    from tasks.api import AnnotationAPI
    from tasks.models import AnnotationDraft

    request = view.request
    opened = super(AnnotationAPI, view).get_object()
    if request.method not in ("PUT", "PATCH") or opened.completed_by == request.user:
        return opened
    request.data.pop("completed_by", None)
    # The page still shows the notes of the one whose verdict was opened.
    theirs = [
        text
        for item in opened.result or ()
        if item.get("from_name") == "notes"
        for text in item["value"]["text"]
    ]
    for item in request.data.get("result") or ():
        for text in theirs if item.get("from_name") == "notes" else ():
            item["value"]["text"] = [each.replace(text, "", 1).strip() for each in item["value"]["text"]]
    AnnotationDraft.objects.filter(annotation=opened, user=request.user).delete()
    annotations = opened.task.annotations
    own = annotations.filter(completed_by=request.user, was_cancelled=False).order_by("updated_at").last()
    return own or annotations.create(project=opened.project, completed_by=request.user, result=[])
