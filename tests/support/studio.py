"""`Studio`, with a server in memory that behaves as Label Studio does. The browser tests use the real one."""

from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

from curation.audit.studio import Annotation, StoredPage, StudioProject


def result_of(verdict, grades=(), **texts):
    """What a page submits."""
    choices = {"verdict": verdict} | {f"grade_{slot}": grade for slot, grade in enumerate(grades) if grade}
    result = [
        {"from_name": name, "to_name": "query", "type": "choices", "value": {"choices": [value]}}
        for name, value in choices.items()
    ]
    return result + [
        {"from_name": name, "to_name": "query", "type": "textarea", "value": {"text": [text]}}
        for name, text in texts.items()
    ]


class MemoryStudio:
    url = "memory:"
    explaining_errors = nullcontext

    def __init__(self, *, is_guarded=True):
        self.is_guarded = is_guarded
        self._ids = count(1)
        self._projects = {}
        self.stored = {}
        self._project_of = {}

    def find_project(self, task, *, disputes):
        return self._projects.get((task.name, disputes))

    def create_project(self, task, *, disputes, overlap):
        id = next(self._ids)
        project = StudioProject(id=id, key=f"p{id}", title=task.name, overlap=overlap, disputes=disputes)
        self._projects[task.name, disputes] = project
        return project

    def set_overlap(self, project, overlap):
        self._projects[project.title, project.disputes] = replace(project, overlap=overlap)

    def pages(self, project):
        return [page for page in self.stored.values() if self._project_of[page.id] == project.id]

    def add_pages(self, project, new_pages):
        for page in new_pages:
            id = next(self._ids)
            self.stored[id] = StoredPage(
                id=id, data=page["data"], annotations=[], is_prefilled=bool(page["predictions"])
            )
            self._project_of[id] = project.id

    def change_page(self, page, data, *, overlap=None):
        self.stored[page.id] = replace(page, data=data)

    def delete_page(self, page):
        del self.stored[page.id]

    def queue_url(self, project):
        return self.url

    def submit(self, page, auditor, result):
        page.annotations.append(
            Annotation(
                id=next(self._ids),
                created_by=auditor,
                last_edited_by=auditor,
                edited_at=self._now(),
                result=result,
            )
        )

    def delete(self, page, position, auditor):
        is_allowed = not self.is_guarded or page.annotations[position].created_by == auditor
        return is_allowed and page.annotations.pop(position)

    def update(self, page, position, auditor, result):
        owners = [each.created_by for each in page.annotations]
        if self.is_guarded and auditor not in owners:
            self.submit(page, auditor, result)
            return
        position = owners.index(auditor) if self.is_guarded else position
        page.annotations[position] = replace(
            page.annotations[position], last_edited_by=auditor, edited_at=self._now(), result=result
        )

    def _now(self):
        return (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=next(self._ids))).isoformat()
