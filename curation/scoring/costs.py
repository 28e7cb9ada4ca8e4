"""What a run's answers cost, summed up."""

import math
from collections.abc import Sequence
from statistics import median

from curation.scoring.records import CostSummary, SampleResult

_DIGITS = 4


def summarise_costs(details: Sequence[SampleResult]) -> CostSummary:
    """A sample that failed counts with the time that it took, since an agent would have waited for it too."""

    def measured(name: str) -> list[float]:
        return sorted(row["cost"][name] for row in details if name in row.get("cost", {}))

    summary = CostSummary()
    if latencies := measured("latency_seconds"):
        summary["latency_median_seconds"] = round(median(latencies), _DIGITS)
        summary["latency_p95_seconds"] = latencies[math.ceil(0.95 * len(latencies)) - 1]
    if cpu_times := measured("cpu_seconds"):
        summary["cpu_median_seconds"] = round(median(cpu_times), _DIGITS)
    if tokens := measured("output_tokens"):
        summary["output_tokens_median"] = median(tokens)
    if index_times := measured("index_seconds"):
        summary["index_build_seconds"] = index_times[-1]
        summary["index_update_seconds"] = round(median(index_times), _DIGITS)
    if any(sizes := measured("index_bytes")):
        summary["index_bytes"] = sizes[-1]
    return summary
