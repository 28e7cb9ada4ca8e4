"""From one edit, find the other files that change with it."""

from curation.languages.file_kinds import Role
from curation.samples.task import Task

TASK = Task(
    name="edit2ripple",
    question="Which other files must change along with this edit?",
    query_shapes=(("intent", "anchor_file", "anchor_diff"),),
    prose_fields=("intent",),
    gold_description="The other files that must change along with the anchor edit.",
    gold_keys=("files",),
    gold_roles=(Role.SOURCE, Role.TEST),
    given_fields=("anchor_file",),
    patch_fields=("anchor_diff",),
    can_be_proven=True,
)
