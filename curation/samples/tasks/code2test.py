"""From a change to the implementation, find the tests that change with it."""

from curation.languages.file_kinds import Role
from curation.samples.task import Task

TASK = Task(
    name="code2test",
    question="Which existing tests must change with this implementation change?",
    query_shapes=(
        ("pr_title", "pr_body", "implementation_files", "implementation_file_count", "changed_file_summary"),
        ("pr_title", "pr_body", "changed_file"),
    ),
    prose_fields=("pr_title", "pr_body"),
    gold_description="The existing tests that must change with the implementation.",
    gold_keys=("related_tests",),
    gold_roles=(Role.TEST,),
    given_fields=("implementation_files", "changed_file"),
    max_gold=3,
    can_be_proven=True,
)
