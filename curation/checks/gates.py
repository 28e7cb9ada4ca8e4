"""Gates: each drop has a named reason, is counted, and is kept."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import UNSET, structs

from curation.checks.dropped import DroppedRow, DropSubject, dropped_path
from curation.checks.duplicates import Seen
from curation.checks.reasons import Reason
from curation.checks.rules import findings
from curation.checks.validate import gold_in_corpus
from curation.core.jsonl import Json, write_jsonl
from curation.core.records import to_json
from curation.corpus.corpus import Corpus
from curation.samples.sample import Sample
from curation.workspace.guard import check_outputs


@dataclass(frozen=True)
class Drop:
    """Something that a gate stopped."""

    reason: Reason
    # What the reason alone does not say, such as a count or a path.
    detail: str = ""
    # The candidate, if it got as far as being one.
    sample: Sample | None = None
    about: DropSubject = field(default_factory=DropSubject)

    def row(self) -> Json:
        """The drop as a line of the dropped file."""
        row = DroppedRow(
            schema_version=1,
            reason=self.reason,
            detail=self.detail,
            id=self.sample.id if self.sample else UNSET,
            sample=self.sample.row if self.sample else UNSET,
            **structs.asdict(self.about),
        )
        return to_json(row)


# A gate returns the sample, changed or not, or says why it is dropped.
Gate = Callable[[Sample], Sample | Drop]


@dataclass
class Funnel:
    """The samples that have passed every gate so far, and all that has not."""

    kept: list[Sample] = field(default_factory=list)
    dropped: list[Drop] = field(default_factory=list)

    @classmethod
    def of(cls, outcomes: Iterable[Sample | Drop]) -> "Funnel":
        funnel = cls()
        funnel.replace_kept(outcomes)
        return funnel

    def apply(self, gate: Gate) -> None:
        """Put each kept sample through a gate, in order."""
        self.replace_kept(map(gate, self.kept))

    def replace_kept(self, outcomes: Iterable[Sample | Drop]) -> None:
        """Replace the kept samples, after a step that judges or reorders them all at once."""
        results = list(outcomes)
        self.kept = [outcome for outcome in results if isinstance(outcome, Sample)]
        self.dropped += [outcome for outcome in results if isinstance(outcome, Drop)]

    def apply_rules(self, corpus: Corpus | None = None, *, finished: bool = False) -> None:
        """Drop what `validate --strict` would refuse.

        Candidates that await `arb reproduce` have no query yet. They stay, unless all must be `finished`.
        """
        if finished:
            self.apply(_require_reproduced)
        self.apply(_check_rules)
        if corpus:
            self._check_gold_in(corpus)

    def drop_repeats(self, existing: Sequence[Sample] = (), kept_before: Sequence[Sample] = ()) -> None:
        """Drop duplicates of the `existing` samples. Of duplicates among the kept ones, the first stays."""
        in_version = Seen(existing)
        in_funnel = Seen(kept_before)

        def gate(sample: Sample) -> Sample | Drop:
            if earlier := in_version.repeated_by(sample):
                return Drop(Reason.ALREADY_IN_VERSION, f"as {earlier.id}", sample)
            if earlier := in_funnel.repeated_by(sample):
                return Drop(Reason.NEAR_DUPLICATE, f"of {earlier.id}", sample)
            in_funnel.add(sample)
            return sample

        self.apply(gate)

    @property
    def reasons(self) -> dict[str, int]:
        """How many drops each reason has, the most frequent first."""
        return dict(Counter(str(drop.reason) for drop in self.dropped).most_common())

    def write(self, out: Path) -> None:
        """Write the kept samples to `out`, and the drops beside it."""
        check_outputs(out, dropped_path(out))
        write_jsonl(dropped_path(out), (drop.row() for drop in self.dropped))
        write_jsonl(out, (sample.row for sample in self.kept))

    def _check_gold_in(self, corpus: Corpus) -> None:
        present = gold_in_corpus(self.kept, corpus)

        def gate(sample: Sample) -> Sample | Drop:
            if sample.ref not in present:
                return Drop(Reason.MISSING_COMMIT, f"the snapshot {sample.ref} is missing", sample)
            return _check_rules(sample, present[sample.ref])

        self.apply(gate)


def strongest_first(samples: Iterable[Sample]) -> list[Sample]:
    """The samples by the strength of their evidence, and then by id."""
    return sorted(samples, key=lambda sample: (-sample.strength, sample.id))


def _require_reproduced(sample: Sample) -> Sample | Drop:
    if sample.awaits_reproduction:
        return Drop(Reason.NOT_REPRODUCED, "run `arb reproduce`", sample)
    return sample


def _check_rules(sample: Sample, corpus_paths: Container[str] | None = None) -> Sample | Drop:
    for finding in findings(sample, corpus_paths):
        if finding.reason is Reason.TOO_LITTLE_TEXT and sample.awaits_reproduction:
            continue
        return Drop(finding.reason, f"{finding.field}: {finding.cause}", sample)
    return sample
