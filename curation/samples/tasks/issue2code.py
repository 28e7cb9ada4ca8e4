"""From a bug report or a request, find the source files that must change."""

from curation.languages.file_kinds import Role
from curation.samples.task import Task

TASK = Task(
    name="issue2code",
    question="Which source files must change to resolve this issue?",
    query_shapes=(("title", "body"),),
    prose_fields=("title", "body"),
    gold_description="The existing source files that resolving the issue changes, not its tests.",
    gold_keys=("root_cause_files",),
    gold_roles=(Role.SOURCE,),
    quotes_diffs=True,
    reports_accuracy=True,
    can_be_proven=True,
)
