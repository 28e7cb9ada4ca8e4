"""Costs as people read them."""

from curation.scoring.records import CostSummary

COST_HEADERS = ["Latency", "95%", "Tokens", "Index"]
COST_LEGEND = (
    "Latency and Tokens are a tool's median time and length of answer, 95% the time that few searches exceed,\n"
    "and Index what its index takes to build and keep."
)
NOT_MEASURED = "–"


def seconds(value: float | None) -> str:
    if value is None:
        return NOT_MEASURED
    if value < 0.9995:
        return f"{value * 1_000:.0f} ms"
    return f"{value:.1f} s" if value < 99.95 else f"{value:,.0f} s"


def count(value: float | None) -> str:
    return NOT_MEASURED if value is None else f"{value:,.0f}"


def size(value: float) -> str:
    if value >= 1e9:
        return f"{value / 1e9:.1f} GB"
    return f"{value / 1e6:.0f} MB" if value >= 1e6 else f"{value / 1e3:.0f} kB"


def index_cost(cost: CostSummary) -> str:
    """Such as `4.2 s, 31 MB`."""
    parts = []
    if "index_build_seconds" in cost:
        parts.append(seconds(cost["index_build_seconds"]))
    if "index_bytes" in cost:
        parts.append(size(cost["index_bytes"]))
    return ", ".join(parts) or NOT_MEASURED


def cost_cells(cost: CostSummary) -> list[object]:
    """One for each of `COST_HEADERS`."""
    return [
        seconds(cost.get("latency_median_seconds")),
        seconds(cost.get("latency_p95_seconds")),
        count(cost.get("output_tokens_median")),
        index_cost(cost),
    ]


def cost_sentence(cost: CostSummary) -> str:
    """Empty where nothing was measured."""
    parts = []
    if "latency_median_seconds" in cost:
        typical = seconds(cost["latency_median_seconds"])
        parts.append(f"a search takes {typical} (95% take at most {seconds(cost['latency_p95_seconds'])})")
    if "output_tokens_median" in cost:
        parts.append(f"its answer is {count(cost['output_tokens_median'])} tokens long")
    if "index_build_seconds" in cost:
        built = f"its index takes {seconds(cost['index_build_seconds'])} to build"
        parts.append(f"{built} and {seconds(cost['index_update_seconds'])} to update")
    if "index_bytes" in cost:
        parts.append(f"it keeps {size(cost['index_bytes'])}")
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}." if text else ""
