"""What a sample must mean, beyond its shape."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from curation.checks import leaks
from curation.logs.cleaning import find_home_folders
from curation.logs.secrets import find_secrets
from curation.samples.sample import Sample

_FULL_COMMIT_LENGTHS = (40, 64)


class Scope(Enum):
    EVERYWHERE = auto()
    # Published rows break these, so for them it is a warning.
    NEW_SAMPLES = auto()


@dataclass(frozen=True)
class Finding:
    # The name under which a gate counts it.
    reason: str
    field: str
    cause: str
    scope: Scope = Scope.NEW_SAMPLES


def findings(sample: Sample, corpus_paths: Container[str] | None = None) -> Iterator[Finding]:
    for rule in _RULES:
        yield from rule(sample)
    if corpus_paths is not None:
        for path in sample.gold_files:
            if path not in corpus_paths:
                cause = f"{path} is not in the corpus at the base commit"
                yield Finding("gold_not_in_corpus", f"gold.{sample.gold_key}", cause)


def _identity(sample: Sample) -> Iterator[Finding]:
    if (commit := sample.row["candidate_corpus"]["base_commit"]) != sample.base_commit:
        cause = f"{commit} differs from base_commit"
        yield Finding("malformed", "candidate_corpus.base_commit", cause, Scope.EVERYWHERE)
    if len(sample.base_commit) not in _FULL_COMMIT_LENGTHS:
        yield Finding("malformed", "base_commit", "is abbreviated")
    for field in ("version", "metadata"):
        if field not in sample.row:
            # Only published abstention rows are known to lack a version.
            scope = Scope.EVERYWHERE if field == "version" and not sample.no_gold else Scope.NEW_SAMPLES
            yield Finding("malformed", field, "is required", scope)
    if sample.task.retired:
        yield Finding("malformed", "task_type", f"{sample.task.name} is a retired name")


def _query_shape(sample: Sample) -> Iterator[Finding]:
    lacking = (
        [field for field in shape if field not in sample.query.fields] for shape in sample.task.query_shapes
    )
    for field in min(lacking, key=len):
        yield Finding("malformed", f"query.{field}", "is required")
    if not sample.query.prose.strip():
        hint = "; `arb reproduce` gives it one" if sample.awaits_reproduction else ""
        yield Finding("too_little_text", "query", f"has no text{hint}")


def _gold(sample: Sample) -> Iterator[Finding]:
    field = f"gold.{sample.gold_key}"
    if not sample.gold_files and not sample.no_gold:
        yield Finding("no_gold", field, "there is no gold, and no_gold is not set", Scope.EVERYWHERE)
    if sample.no_gold and sample.paths("files"):
        yield Finding(
            "malformed", "gold.no_gold", "is set although gold.files is not empty", Scope.EVERYWHERE
        )
    negatives = {*sample.paths("negative_distractors"), *sample.hard_negatives}
    for path in sample.gold_files:
        if path in negatives:
            yield Finding("gold_is_distractor", field, f"{path} is listed as a distractor too")
        if "\\" in path or {"", ".", ".."}.intersection(path.split("/")):
            yield Finding("malformed", field, f"{path} is not a plain path from the repository's root")
    for span in sample.spans:
        if span.start_line > span.end_line:
            yield Finding("malformed", "gold_spans", f"the span in {span.path} ends before it starts")


def _leaks(sample: Sample) -> Iterator[Finding]:
    if header := leaks.patch_header(sample):
        yield Finding("patch_in_query", "query", f"holds the patch header `{header}`", Scope.EVERYWHERE)
    if leaks.names_fix(sample):
        yield Finding("fix_in_query", "query", "holds the fix commit", Scope.EVERYWHERE)
    elif leaks.names_fix(sample, abbreviated=True):
        yield Finding("fix_in_query", "query", "holds the fix commit, abbreviated")
    if not sample.evidence.get("names_gold"):
        for path in leaks.gold_named(sample):
            yield Finding("gold_in_query", "query", f"names the gold file {path}")


def _privacy(sample: Sample) -> Iterator[Finding]:
    for folder in find_home_folders(sample.query.prose)[:1]:
        yield Finding("private_text", "query", f"holds the home folder {folder}")
    for secret in find_secrets(sample.query.plain)[:1]:
        yield Finding("private_text", "query", f"holds something shaped like a secret ({secret.kind})")


_RULES: tuple[Callable[[Sample], Iterator[Finding]], ...] = (_identity, _query_shape, _gold, _leaks, _privacy)
