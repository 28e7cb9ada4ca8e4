"""Gates: each drop has a named reason, is counted, and is kept."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from curation.checks.duplicates import Seen
from curation.checks.rules import findings
from curation.checks.validate import gold_in_corpus
from curation.core.jsonl import Json, write_jsonl
from curation.corpus.corpus import Corpus
from curation.samples.reading import DROPPED_SUFFIX
from curation.samples.sample import Sample

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Drop:
    reason: str
    detail: str = ""
    # The candidate, if it got as far as being one; else `about` says which change or comment this was.
    sample: Sample | None = None
    about: Json = field(default_factory=dict)

    def row(self) -> Json:
        candidate = {"id": self.sample.id, "sample": self.sample.row} if self.sample else {}
        return (
            {"schema_version": _FORMAT_VERSION, "reason": self.reason, "detail": self.detail}
            | self.about
            | candidate
        )


@dataclass
class Funnel:
    kept: list[Sample] = field(default_factory=list)
    dropped: list[Drop] = field(default_factory=list)

    @classmethod
    def of(cls, outcomes: Iterable[Sample | Drop]) -> "Funnel":
        funnel = cls()
        funnel.replace_kept(outcomes)
        return funnel

    def apply(self, gate: Callable[[Sample], Sample | Drop]) -> None:
        """Put each kept sample through a gate, which returns it, changed or not, or says why it is dropped."""
        self.replace_kept(map(gate, self.kept))

    def replace_kept(self, outcomes: Iterable[Sample | Drop]) -> None:
        """Replace the kept samples by what a gate made of them."""
        results = list(outcomes)
        self.kept = [outcome for outcome in results if isinstance(outcome, Sample)]
        self.dropped += [outcome for outcome in results if isinstance(outcome, Drop)]

    def apply_rules(self, corpus: Corpus | None = None, *, finished: bool = False) -> None:
        """Drop what `validate --strict` would refuse. Unless they must be `finished`, shortlisted ones may lack a query."""
        if finished:
            self.replace_kept(
                Drop("not_reproduced", "run `arb reproduce`", s) if s.awaits_reproduction else s
                for s in self.kept
            )
        self.replace_kept(rule_broken(sample) or sample for sample in self.kept)
        if corpus:
            held = gold_in_corpus(self.kept, corpus)
            self.replace_kept(
                rule_broken(sample, held[sample.ref]) or sample
                if sample.ref in held
                else Drop("missing_commit", f"the snapshot {sample.ref} is missing", sample)
                for sample in self.kept
            )

    def drop_repeats(self, existing: Sequence[Sample] = ()) -> None:
        """Of near-duplicates the first stays."""
        known, seen = Seen(existing), Seen()

        def judge(sample: Sample) -> Sample | Drop:
            if earlier := known.repeated_by(sample):
                return Drop("already_in_version", f"as {earlier.id}", sample)
            if earlier := seen.repeated_by(sample):
                return Drop("near_duplicate", f"of {earlier.id}", sample)
            seen.add(sample)
            return sample

        self.replace_kept(map(judge, self.kept))

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(drop.reason for drop in self.dropped).most_common())

    def write(self, out: Path) -> None:
        write_jsonl(dropped_path(out), (drop.row() for drop in self.dropped))
        write_jsonl(out, (sample.row for sample in self.kept))


def dropped_path(out: Path) -> Path:
    return out.with_name(out.stem + DROPPED_SUFFIX)


def rule_broken(sample: Sample, corpus_paths: set[str] | None = None) -> Drop | None:
    for found in findings(sample, corpus_paths):
        # A candidate that waits for `arb reproduce` has no query yet.
        if not (found.reason == "too_little_text" and sample.awaits_reproduction):
            return Drop(found.reason, f"{found.field}: {found.cause}", sample)
    return None


def strongest_first(samples: Iterable[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: (-sample.strength, sample.id))
