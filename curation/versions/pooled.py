"""What auditors made of a pool enters the next version as corrections, with no flag for each."""

from collections.abc import Sequence

from curation.audit.verdicts import judged_digest
from curation.checks.gates import Drop, Funnel
from curation.checks.reasons import Reason
from curation.core.errors import UsageError
from curation.samples.frozen import Frozen
from curation.samples.sample import POOL, Sample


def pooled_originals(candidates: Sequence[Sample], parent: Frozen | None) -> dict[str, Sample]:
    """Returns the parent's row for each pooled candidate, by its id."""
    in_parent = {sample.id: sample for sample in (parent.samples if parent else ())}
    originals = {}
    for sample in candidates:
        if not sample.pooled_files:
            continue
        original = in_parent.get(sample.id)
        if original is None or judged_digest(original) != judged_digest(
            sample.updated(metadata={POOL: None})
        ):
            cause = f"{sample.id} was pooled from a version that is not the parent"
            raise UsageError(cause, fix="Name that version with --parent.")
        originals[sample.id] = original
    return originals


def pool_corrections(funnel: Funnel, originals: dict[str, Sample]) -> dict[str, str]:
    """Returns the reason for each correction, by id. Where the audit accepted none, the parent's row stays as it is."""
    funnel.apply(
        lambda each: Drop(Reason.UNAUDITED, "its pool has no verdict", each) if each.pooled_files else each
    )
    reasons = {}
    for sample in funnel.kept:
        if sample.id in originals:
            missing = [path for path in sample.gold_files if path not in originals[sample.id].gold_files]
            reasons[sample.id] = (
                f"the gold lacked {', '.join(missing)}" if missing else "more files were judged"
            )
    return reasons
