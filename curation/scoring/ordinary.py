"""The ordinary condition of the original's community page: the corpus and the query, with no word of the task."""

from functools import cache
from itertools import chain

from curation.languages.file_kinds import Role
from curation.samples.query import Query
from curation.samples.task import UNTOLD, Task, tasks


def untold(query: Query) -> Query:
    """Returns the query's fields alone, without its task and without the context that could be asked for."""
    return Query(_any_task(), query.fields)


@cache
def _any_task() -> Task:
    """It has the fields of every task, so that `prose` and `given_files` work and give nothing away."""
    known = list(tasks().values())
    return Task(
        name=UNTOLD,
        question="Which files are needed?",
        query_shapes=(),
        prose_fields=tuple(dict.fromkeys(chain(*(task.prose_fields for task in known)))),
        given_fields=tuple(dict.fromkeys(chain(*(task.given_fields for task in known)))),
        patch_fields=tuple(dict.fromkeys(chain(*(task.patch_fields for task in known)))),
        gold_keys=(),
        gold_roles=tuple(Role),
    )
