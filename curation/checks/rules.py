"""The rules that a sample must keep, beyond the shape that the schema checks."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from curation.checks import leaks
from curation.checks.reasons import Reason
from curation.logs.paths import find_home_folders
from curation.logs.secrets import find_secrets
from curation.samples.sample import Sample

# SHA-1 and SHA-256.
_FULL_COMMIT_LENGTHS = (40, 64)


class Scope(Enum):
    """Which samples a rule binds."""

    EVERYWHERE = auto()
    # Published rows break these, so for them it is a warning.
    NEW_SAMPLES = auto()


@dataclass(frozen=True)
class Violation:
    """One way in which a sample breaks a rule."""

    # What a gate drops the sample as.
    reason: Reason
    # The dotted name of the field at fault.
    field: str
    cause: str
    scope: Scope = Scope.NEW_SAMPLES


def findings(sample: Sample, corpus_paths: Container[str] | None = None) -> Iterator[Violation]:
    """Every rule that the sample breaks. Gold is looked up in `corpus_paths`, if they are given."""
    yield from _check_identity(sample)
    yield from _check_query(sample)
    yield from _check_gold(sample)
    yield from _check_leaks(sample)
    yield from _check_privacy(sample)
    for path in sample.gold_files:
        if corpus_paths is not None and path not in corpus_paths:
            cause = f"{path} is not in the corpus at the base commit"
            yield Violation(Reason.GOLD_NOT_IN_CORPUS, f"gold.{sample.gold_key}", cause)


def _check_identity(sample: Sample) -> Iterator[Violation]:
    corpus_commit = sample.row["candidate_corpus"]["base_commit"]
    if corpus_commit != sample.base_commit:
        cause = f"{corpus_commit} differs from base_commit"
        yield Violation(Reason.MALFORMED, "candidate_corpus.base_commit", cause, Scope.EVERYWHERE)
    if len(sample.base_commit) not in _FULL_COMMIT_LENGTHS:
        yield Violation(Reason.MALFORMED, "base_commit", "is abbreviated")
    # The published rows without gold have no version.
    if "version" not in sample.row and not sample.no_gold:
        yield Violation(Reason.MALFORMED, "version", "is required", Scope.EVERYWHERE)
    if "metadata" not in sample.row:
        yield Violation(Reason.MALFORMED, "metadata", "is required")
    if sample.task.retired:
        yield Violation(Reason.MALFORMED, "task_type", f"{sample.task.name} is a retired name")


def _check_query(sample: Sample) -> Iterator[Violation]:
    missing_by_shape = []
    for shape in sample.task.query_shapes:
        missing_by_shape.append([field for field in shape if field not in sample.query.fields])
    # The query is held to the shape that it comes closest to.
    for field in min(missing_by_shape, key=len):
        yield Violation(Reason.MALFORMED, f"query.{field}", "is required")
    if not sample.query.prose.strip():
        hint = "; `arb reproduce` gives it one" if sample.awaits_reproduction else ""
        yield Violation(Reason.TOO_LITTLE_TEXT, "query", f"has no text{hint}")


def _check_gold(sample: Sample) -> Iterator[Violation]:
    field = f"gold.{sample.gold_key}"
    if not sample.gold_files and not sample.no_gold:
        yield Violation(Reason.NO_GOLD, field, "there is no gold, and no_gold is not set", Scope.EVERYWHERE)
    if sample.no_gold and sample.paths("files"):
        cause = "is set although gold.files is not empty"
        yield Violation(Reason.MALFORMED, "gold.no_gold", cause, Scope.EVERYWHERE)
    distractors = {*sample.paths("negative_distractors"), *sample.hard_negatives}
    for path in sample.gold_files:
        if path in distractors:
            yield Violation(Reason.GOLD_IS_DISTRACTOR, field, f"{path} is listed as a distractor too")
        if "\\" in path or {"", ".", ".."}.intersection(path.split("/")):
            yield Violation(Reason.MALFORMED, field, f"{path} is not a plain path from the repository's root")
    for span in sample.spans:
        if span.start_line > span.end_line:
            yield Violation(Reason.MALFORMED, "gold_spans", f"the span in {span.path} ends before it starts")


def _check_leaks(sample: Sample) -> Iterator[Violation]:
    if header := leaks.patch_header(sample):
        yield Violation(
            Reason.PATCH_IN_QUERY, "query", f"holds the patch header `{header}`", Scope.EVERYWHERE
        )
    if leaks.names_fix(sample):
        yield Violation(Reason.FIX_IN_QUERY, "query", "holds the fix commit", Scope.EVERYWHERE)
    elif leaks.names_fix(sample, abbreviated=True):
        yield Violation(Reason.FIX_IN_QUERY, "query", "holds the fix commit, abbreviated")
    # A sample that is tagged `names_gold` was kept on purpose.
    if not sample.evidence.get("names_gold"):
        for path in leaks.gold_named(sample):
            yield Violation(Reason.GOLD_IN_QUERY, "query", f"names the gold file {path}")


def _check_privacy(sample: Sample) -> Iterator[Violation]:
    if folders := find_home_folders(sample.query.prose):
        yield Violation(Reason.PRIVATE_TEXT, "query", f"holds the home folder {folders[0]}")
    if secrets := find_secrets(sample.query.plain):
        cause = f"holds something shaped like a secret ({secrets[0].kind})"
        yield Violation(Reason.PRIVATE_TEXT, "query", cause)
