"""Did the agent use what was retrieved?"""

from collections import Counter
from collections.abc import Sequence

from curation.agents.trials import UNGRADED
from curation.core.jsonl import Json


def failure_kind(row: Json) -> str | None:
    gold = set(row["gold_files"])
    if row["status"] in ("resolved", *UNGRADED):
        return None
    if gold <= set(row["edited"]):
        return "used_but_wrong"
    return "found_but_not_used" if gold <= set(row["retrieved"]) else "not_found"


def summarise(rows: Sequence[Json]) -> dict[str, Json]:
    """Counts of samples, by prompt."""
    patches = Counter((row["sample_id"], row["patch_sha256"]) for row in rows if row["patch_sha256"])
    summary = {}
    for prompt in dict.fromkeys(row["prompt"] for row in rows):
        its = [row for row in rows if row["prompt"] == prompt]
        kinds, tokens = (
            Counter(map(failure_kind, its)),
            [row["tokens"] for row in its if row["tokens"] is not None],
        )
        summary[prompt] = {
            "samples": len(its),
            "resolved": sum(row["status"] == "resolved" for row in its),
            "gold_retrieved": sum(set(row["gold_files"]) <= set(row["retrieved"]) for row in its),
            "gold_edited": sum(set(row["gold_files"]) <= set(row["edited"]) for row in its),
            "edited_outside_list": sum(not set(row["edited"]) <= set(row["retrieved"]) for row in its),
            "same_patch_as_another_prompt": sum(
                patches[row["sample_id"], row["patch_sha256"]] > 1 for row in its
            ),
            **{kind: kinds[kind] for kind in ("not_found", "found_but_not_used", "used_but_wrong")},
            "not_graded": sum(row["status"] in UNGRADED for row in its),
            "agent_trouble": sum(bool(row["agent_trouble"]) for row in its),
            "seconds": round(sum(row["seconds"] for row in its), 2),
            "tokens": sum(tokens) if tokens else None,
        }
    return summary
