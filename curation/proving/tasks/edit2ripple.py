"""The gold of an edit is its ripple."""

from curation.proving.outcomes import Proof
from curation.proving.ripple import prove_ripple
from curation.proving.task_proof import ChangeUnderTest, TaskProof
from curation.samples.sample import Sample
from curation.samples.tasks.edit2ripple import TASK


def search(change: ChangeUnderTest, sample: Sample) -> Proof:
    return prove_ripple(change, *map(str, _question(sample)))


def _question(sample: Sample) -> list[object]:
    return [sample.query.fields.get(name, "") for name in ("anchor_file", "anchor_diff")]


PROOF = TaskProof(task=TASK, search=search, question=_question, stands_unproven=True)
