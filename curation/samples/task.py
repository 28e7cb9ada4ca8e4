"""What a task is: its query, where its gold is, and what may not leak."""

from dataclasses import dataclass
from functools import cache

from curation.core.errors import DataError
from curation.core.plugins import discover
from curation.languages.file_kinds import Role

# The name of a query's task, where the retriever is not told it.
UNTOLD = ""


@dataclass(frozen=True)
class Task:
    """One kind of question. A module of `curation.samples.tasks` defines one as `TASK`."""

    name: str
    # What a retriever is asked, in one line; heads prompts and audit pages.
    question: str
    # A new sample's query holds every field of one of these.
    query_shapes: tuple[tuple[str, ...], ...]
    # The fields that a person wrote or a tool printed, as opposed to paths and counts.
    prose_fields: tuple[str, ...]
    # The keys of `gold` that are scored, the first non-empty one winning. New samples use the first.
    gold_keys: tuple[str, ...]
    # The kinds of file that can be gold.
    gold_roles: tuple[Role, ...]
    # Query fields that name files the retriever already has.
    given_fields: tuple[str, ...] = ()
    # Query fields that hold a hunk on purpose.
    patch_fields: tuple[str, ...] = ()
    # Its query is a report, in which a diff may show what went wrong.
    quotes_diffs: bool = False
    # False where a given file may share its name with a gold file.
    given_name_is_leak: bool = True
    # The most gold files that a new sample may have.
    max_gold: int = 4
    # One pull request may give several samples, as it has several review comments.
    many_per_change: bool = False
    # A module of `curation.proving.tasks` proves its gold by running code.
    can_be_proven: bool = False
    # Kept for reading old files; no new sample may use it.
    retired: bool = False
    # Its results have Acc@k under every protocol, as papers on localisation report it.
    reports_accuracy: bool = False
    # Tells auditors which files to grade as gold.
    gold_description: str = "The files that answer the question."


class _Registry(dict[str, Task]):
    """Tasks by name. Looking up an unknown name is an error that lists the known ones."""

    def __missing__(self, name: str) -> Task:
        raise DataError(f"task_type: {unknown_task(name)}", fix="`arb validate` names the file and the line.")


@cache
def tasks() -> dict[str, Task]:
    """Every task, by name."""
    return _Registry({task.name: task for task in discover("curation.samples.tasks", "TASK")})


def unknown_task(name: object) -> str | None:
    """What is wrong with a row's `task_type`, or None. The sample schema leaves the list of names to the registry."""
    if not isinstance(name, str) or name in tasks():
        return None
    return f"{name[:60]!r} is not one of {', '.join(tasks())}"
