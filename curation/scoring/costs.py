"""What a run's answers cost, summed up."""

import math
from collections.abc import Sequence
from statistics import median

from curation.scoring.records import CostSummary, SampleResult

_DIGITS = 4


def summarise_costs(details: Sequence[SampleResult]) -> CostSummary:
    """Sums up the searches that worked, since a crash is no fast search, and every index step."""
    worked = [row for row in details if row.get("status") != "failed"]

    def measured(name: str, rows: Sequence[SampleResult] = worked) -> list[float]:
        return sorted(row["cost"][name] for row in rows if name in row.get("cost", {}))

    summary = CostSummary()
    if latencies := measured("latency_seconds"):
        summary["latency_median_seconds"] = round(median(latencies), _DIGITS)
        summary["latency_p95_seconds"] = latencies[math.ceil(0.95 * len(latencies)) - 1]
    if cpu_times := measured("cpu_seconds"):
        summary["cpu_median_seconds"] = round(median(cpu_times), _DIGITS)
    if tokens := measured("output_tokens"):
        summary["output_tokens_median"] = median(tokens)
    if index_times := measured("index_seconds", details):
        summary["index_build_seconds"] = index_times[-1]
        summary["index_update_seconds"] = round(median(index_times), _DIGITS)
    if any(sizes := measured("index_bytes", details)):
        summary["index_bytes"] = sizes[-1]
    return summary
