"""Choosing samples by a keep list: the original's file of verdicts, or a verdict log of ours."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from curation.audit.decisions import Decision, State
from curation.audit.verdicts import latest, read_log
from curation.benchmark import Benchmark
from curation.core.errors import DataError
from curation.core.jsonl import read_records
from curation.samples.keep_list import read_keep_list
from curation.samples.sample import Sample

_KEYS_OF_A_LOG = {"schema_version", "auditor", "digest"}


def kept_by(keep_list: Path, benchmark: Benchmark) -> Benchmark:
    is_log = any(record.value.keys() >= _KEYS_OF_A_LOG for record in read_records(keep_list))
    kept_ids = _kept_by_log(benchmark.samples, keep_list) if is_log else read_keep_list(keep_list)
    samples = [sample for sample in benchmark.samples if sample.id in kept_ids]
    if not samples:
        raise DataError("the keep list keeps none of the samples", path=keep_list)
    return replace(benchmark, samples=samples, chosen_by={**benchmark.chosen_by, "keep_list": str(keep_list)})


def _kept_by_log(samples: Sequence[Sample], path: Path) -> set[str]:
    """The verdicts on a sample's last form decide, since freezing with corrections changes it once more."""
    verdicts_on = defaultdict(list)
    for verdict in latest(read_log(path)):
        verdicts_on[verdict.sample_id].append(verdict)
    kept = set()
    for sample in samples:
        verdicts = verdicts_on[sample.id]
        standing = [verdict for verdict in verdicts if verdict.digest == verdicts[-1].digest]
        by_auditors = [verdict for verdict in standing if not verdict.judgement]
        if standing and Decision(sample, by_auditors or standing[-1:]).state in (
            State.ACCEPTED,
            State.PENDING,
        ):
            kept.add(sample.id)
    return kept
