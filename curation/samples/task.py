"""What a task is: its query, where its gold is, and what may not leak."""

from dataclasses import dataclass
from functools import cache

from curation.core.plugins import discover
from curation.languages.roles import Role


@dataclass(frozen=True)
class Task:
    name: str
    # What a retriever is asked, in one line; heads prompts and audit pages.
    question: str
    # A new sample's query holds every field of one of these.
    query_shapes: tuple[tuple[str, ...], ...]
    # The fields that a person wrote or a tool printed, as opposed to paths and counts.
    prose_fields: tuple[str, ...]
    # The keys of `gold` that are scored, the first non-empty one winning. New samples use the first.
    gold_keys: tuple[str, ...]
    gold_roles: tuple[Role, ...]
    # Query fields that name files the retriever already has.
    given_fields: tuple[str, ...] = ()
    # Query fields that hold a hunk on purpose.
    patch_fields: tuple[str, ...] = ()
    # A given file may share its name with a gold file, where that is the very point of the task.
    given_name_is_leak: bool = True
    max_gold: int = 4
    # One pull request may give several samples, as it has several review comments.
    many_per_change: bool = False
    # Kept for reading old files; no new sample may use it.
    retired: bool = False


@cache
def tasks() -> dict[str, Task]:
    return {task.name: task for task in discover("curation.samples.tasks", "TASK")}
