"""What auditors made of a pool enters the next version as corrections, with no flag for each."""

from collections.abc import Container, Mapping, Sequence

from curation.audit.decisions import Decision, State
from curation.audit.verdicts import judged_digest
from curation.checks.gates import Drop, Funnel
from curation.checks.leaks import gold_named
from curation.checks.reasons import Reason
from curation.checks.rules import findings
from curation.checks.validate import gold_in_corpus
from curation.core.errors import UsageError
from curation.corpus.corpus import Corpus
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


def rejected_in_pool(decisions: Sequence[Decision], originals: Container[str]) -> dict[str, str]:
    """Returns why each is retired. A judge alone does not undo an earlier audit."""
    by_auditors = [each.by_auditors for each in decisions if each.sample.id in originals]
    return {
        each.sample.id: f"the audit of its pool rejected it as {each.reason}"
        for each in by_auditors
        if each.state is State.REJECTED
    }


def take_accepted(funnel: Funnel, originals: Mapping[str, Sample], corpus: Corpus) -> list[Sample]:
    """Takes the pooled rows out of the funnel, and returns those that enter. For the others, the parent's row stays."""
    pooled = [sample for sample in funnel.kept if sample.id in originals]
    present = gold_in_corpus(pooled, corpus)
    outcomes = [_checked(sample, originals[sample.id], present.get(sample.ref)) for sample in pooled]
    drops = [each for each in outcomes if isinstance(each, Drop)]
    funnel.replace_kept([*(sample for sample in funnel.kept if sample.id not in originals), *drops])
    return [each for each in outcomes if isinstance(each, Sample)]


def _checked(sample: Sample, original: Sample, corpus_paths: Container[str] | None) -> Sample | Drop:
    """The sample is in the benchmark already, so it is held only to the rules that its correction breaks."""
    if sample.pooled_files:
        return Drop(Reason.UNAUDITED, "its pool has no verdict", sample)
    if set(gold_named(sample)) - set(gold_named(original)):
        sample = sample.updated(metadata={"evidence": sample.evidence | {"names_gold": True}})
    known = set(findings(original, corpus_paths))
    for finding in findings(sample, corpus_paths):
        if finding not in known:
            raise sample.error(
                f"its correction cannot enter: {finding.cause}", "Mend the verdict on its pool."
            )
    return sample


def reason_for(correction: Sample, original: Sample) -> str:
    missing = [path for path in correction.gold_files if path not in original.gold_files]
    return f"the gold lacked {', '.join(missing)}" if missing else "more files were judged"
