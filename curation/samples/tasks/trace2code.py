"""From a test failure, find the source files at fault."""

from curation.languages.file_kinds import Role
from curation.samples.task import Task

TASK = Task(
    name="trace2code",
    question="Which source files must change to fix this failure?",
    query_shapes=(
        ("failure_excerpt", "command", "run_strategy", "source_type"),
        ("failure_excerpt", "source", "check_name", "test_names", "trace_paths"),
    ),
    prose_fields=("failure_excerpt",),
    gold_description="The source files in which the fault lies, not the test that shows it.",
    gold_keys=("root_cause_files",),
    gold_roles=(Role.SOURCE,),
    can_be_proven=True,
)
