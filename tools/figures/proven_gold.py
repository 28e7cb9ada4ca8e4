"""Whether proven gold is right more often than mined gold, on two repositories that were set aside.

`proven_gold_labels.jsonl` has what a model said of a random draw of their samples, without being told which were
proven. A label counts only where today's code gives the gold that was judged.
"""

from pathlib import Path

from curation import Sample
from tools.running import mined, reproduced, rows_of
from tools.tables import table

LABELS = rows_of(Path(__file__).with_name("proven_gold_labels.jsonl"))
REPOS = ("fastapi/fastapi", "gin-gonic/gin")
YEARS = ("--since", "2022-01-01", "--until", "2025-12-31")


def measure(folder):
    labels = {(label["id"], *label["gold"]): label for label in LABELS}
    was_tried = {label["id"]: label["tried"] for label in LABELS}
    rows = [
        row
        for repo in REPOS
        for task in ("code2test", "edit2ripple")
        for row in mined(repo, task, folder, *YEARS)
        if row["id"] in was_tried
    ]
    tried = reproduced([row for row in rows if was_tried[row["id"]]], folder / "tried.jsonl")
    samples = [Sample(row) for row in (*tried, *(row for row in rows if not was_tried[row["id"]]))]
    counts = {}
    for is_proven in (True, False):
        keys = [(each.id, *sorted(each.gold_files)) for each in samples if each.is_proven == is_proven]
        read = [labels[key] for key in keys if key in labels]
        right = [label for label in read if label["right"]]
        counts[is_proven] = [len(keys), len(read), len(right), sum(label["complete"] for label in right)]
    return {
        "proven-gold": table(
            ["Gold", "Samples", "With the gold that was judged", "Right", "Right and complete"],
            [["proven", *counts[True]], ["tried in vain, or not tried", *counts[False]]],
        )
    }
