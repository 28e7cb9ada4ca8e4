"""A comment's gold is proven if the answer's edit of the commented lines breaks without each of its files.

A proof can add a file, but it takes none away: a comment may ask for what no build misses, such as a test.
"""

from msgspec import structs

from curation.checks.reasons import Reason
from curation.core.errors import some
from curation.proving.outcomes import Proof
from curation.proving.ripple import prove_ripple
from curation.proving.task_proof import ChangeUnderTest, TaskProof
from curation.proving.testbed import CannotRunError
from curation.samples.query import strings_in
from curation.samples.sample import Sample
from curation.samples.tasks.comment2context import TASK


def search(change: ChangeUnderTest, sample: Sample) -> Proof:
    [path, *_] = sample.query.given_files
    hunks = "\n".join(strings_in(sample.evidence.get("answer_hunks")))
    if not hunks:
        raise CannotRunError(Reason.NO_BREAK, "the row names no edit of the commented lines")
    edited = {file.old_path for file in change.case.changes}
    if mixed := [each for each in (path, *sample.gold_files) if each not in edited]:
        raise CannotRunError(
            Reason.NO_BREAK, f"a rebase or a rename came with the answer's edit of {some(mixed)}"
        )
    # Files that the patch under review has added are not at the sample's base.
    proof = prove_ripple(
        change, path, hunks, can_be_gold={*sample.gold_files, *sample.evidence.get("chances", ())}
    )
    if spare := [each for each in sample.gold_files if each not in proof.gold]:
        raise CannotRunError(
            Reason.NO_BREAK,
            f"the edit of the commented lines needs {some(proof.gold)}, but not {some(spare)}",
        )
    # The answer's other files are for other threads, and its lines are not those of the base.
    return structs.replace(proof, supporting=[], spans=[])


def _question(sample: Sample) -> list[object]:
    return [sample.query.given_files, sample.evidence.get("answer_hunks"), sample.gold_files]


PROOF = TaskProof(task=TASK, search=search, question=_question, stands_unproven=True, only_checks=True)
