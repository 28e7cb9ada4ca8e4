"""From a review comment, find the other files that acting on it needs."""

from curation.languages.file_kinds import Role
from curation.samples.task import Task

TASK = Task(
    name="comment2context",
    question="Which other files are needed to act on this review comment?",
    query_shapes=(("review_comment", "path", "line", "diff_hunk_context", "pr_title"),),
    prose_fields=("review_comment",),
    gold_description="The files, other than the commented one, that acting on the comment needs.",
    gold_keys=("must_context_files", "context_files"),
    gold_roles=(Role.SOURCE, Role.TEST),
    given_fields=("given_file", "path"),
    given_name_is_leak=False,
    many_per_change=True,
    can_be_proven=True,
)
