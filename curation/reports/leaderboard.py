"""The leaderboard: a table per task, overall first, by MRR."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from curation.core.errors import DataError
from curation.core.jsonl import Json
from curation.reports import markdown
from curation.scoring.run import (
    OVERALL,
    SUMMARY_SUFFIX,
    Run,
    by_task,
    details_path,
    label_of,
    profile_of,
    read_run,
    read_summary,
)
from curation.scoring.statistics import spread

LEADERBOARD_MARKDOWN = "model_leaderboard.md"
LEADERBOARD_JSON = "model_leaderboard.json"
COLUMNS = {
    "Model": "model_label",
    "Candidate": "candidate_filter",
    "Samples": "samples",
    "R@5": "Recall@5",
    "R@10": "Recall@10",
    "R@20": "Recall@20",
    "MRR": "MRR",
    "Gold@8k": "gold_coverage@8k",
}
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Leaderboard:
    rows: Sequence[Json]
    # What a reader must know before trusting the figures.
    cautions: Sequence[str] = ()

    @classmethod
    def of(
        cls, summaries: Mapping[str, Json], runs: Mapping[str, Run], cautions: Sequence[str] = ()
    ) -> "Leaderboard":
        """Both by the summary's file name. Intervals need a run's details; a summary alone has none."""
        details = {source: by_task(run.details) for source, run in runs.items()}
        rows = [
            {
                **metrics,
                **spread(details.get(source, {}).get(task, []), "MRR"),
                "mrr_cutoff": summary.get("mrr_cutoff"),
                "model": summary.get("model") or label_of(summary),
                "model_label": label_of(summary),
                "mode": summary.get("mode"),
                "task": task,
                "candidate_filter": summary.get("candidate_filter", "all_files"),
                "profile": profile_of(summary),
                "evaluated": summary.get("evaluated"),
                "skipped": summary.get("skipped", {}),
                "source": source,
            }
            for source, summary in summaries.items()
            for task, metrics in summary["metrics"].items()
        ]
        rows.sort(
            key=lambda r: (r["profile"], r["task"] != OVERALL, r["task"], -(r.get("MRR") or 0), r["source"])
        )
        skipping = [
            f"{label_of(summary)} left out {sum(summary['skipped'].values())} samples ({', '.join(summary['skipped'])})."
            for summary in summaries.values()
            if any(summary.get("skipped", {}).values())
        ]
        cut = [
            f"{label_of(summary)} ranks at most {summary['mrr_cutoff']} files, so its MRR is a lower bound."
            for summary in summaries.values()
            if summary.get("mrr_cutoff")
        ]
        return cls(rows, [*cautions, *skipping, *cut])

    def tables(self) -> Iterator[tuple[str, list[Json]]]:
        """Titles and rows. Scores from different corpus profiles never share a table."""
        mixed = {row["profile"] for row in self.rows} != {"published"}
        for (profile, task), rows in groupby(self.rows, key=lambda row: (row["profile"], row["task"])):
            yield f"{task} (profile {profile})" if mixed else task, list(rows)

    def to_markdown(self) -> str:
        parts = ["# Model Leaderboard\n", *(f"> {markdown.plain(caution)}\n" for caution in self.cautions)]
        for title, rows in self.tables():
            cells = ([row.get(key) for key in COLUMNS.values()] for row in rows)
            parts += [f"## {markdown.plain(title)}\n", markdown.table(list(COLUMNS), cells)]
        return "\n".join(parts)

    def to_json(self) -> Json:
        return {
            "schema_version": _FORMAT_VERSION,
            "row_count": len(self.rows),
            "summary_count": len({row["source"] for row in self.rows}),
            "cautions": list(self.cautions),
            "rows": list(self.rows),
        }


def read_leaderboard(eval_dir: Path) -> Leaderboard:
    paths = sorted(eval_dir.glob(f"[!.]*{SUMMARY_SUFFIX}"))
    if not paths:
        raise DataError(
            f"found no *{SUMMARY_SUFFIX} files", path=eval_dir, fix="Run an evaluation, or set --eval-dir."
        )
    runs = {path.name: read_run(path) for path in paths if details_path(path).exists()}
    return Leaderboard.of({path.name: read_summary(path) for path in paths}, runs)
