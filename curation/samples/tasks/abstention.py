"""A report that no change to the repository answers."""

from curation.languages.file_kinds import Role
from curation.samples.task import Task

# The `gold.reason` of a made-up sample, whose query is about another repository.
WRONG_REPO = "counterfactual_wrong_repo"

TASK = Task(
    name="abstention",
    question="Does any file of this repository need to change for this report?",
    query_shapes=(("source", "text"),),
    prose_fields=("text",),
    gold_description="Nothing: no file of the repository is at fault.",
    quotes_diffs=True,
    gold_keys=("files",),
    gold_roles=(Role.SOURCE,),
)
