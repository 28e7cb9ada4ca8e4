"""The dataset card. What stands outside its marked part, in the text or the front matter, is the maintainer's."""

import re
from collections.abc import Mapping, Sequence
from string import Template

import yaml

from curation.core.errors import DataError, some
from curation.core.jsonl import Json
from curation.core.resources import resource
from curation.core.table import Table
from curation.reports import markdown
from curation.reports.leaderboard import COLUMNS, Leaderboard
from curation.reports.tables import health_tables, table_to_markdown

_BEGIN, _END = "<!-- arb: generated from here; edit above or below -->", "<!-- arb: generated up to here -->"
_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)
_LABELS = {
    "human": "audited by people",
    "model": "model-labelled",
    "execution": "proven by running tests",
    "none": "mined only",
    "inherited": "as published earlier",
}


def write_card(
    existing: str, repo_id: str, indexes: Sequence[Json], entries: Mapping[str, Mapping[str, Json]]
) -> str:
    """`indexes` describes every published version; `entries` has, by version, the summaries added since."""
    existing = existing.replace("\r\n", "\n").removeprefix("\ufeff")
    matter = _FRONT_MATTER.match(existing)
    try:
        metadata = dict(yaml.safe_load(matter[1]) or {}) if matter else {}
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise DataError("its front matter is not a YAML mapping", path=f"{repo_id}/README.md") from error
    ordered = sorted(
        indexes,
        key=lambda index: [(p.zfill(9) if p.isdigit() else p) for p in re.split(r"(\d+)", index["version"])],
    )
    usual = {
        "pretty_name": ordered[-1]["title"],
        "license": ordered[-1]["license"],
        "task_categories": ["text-retrieval"],
    }
    metadata = usual | metadata | {"configs": _configs(ordered, metadata.get("configs") or [])}
    before, _, rest = existing[matter.end() if matter else 0 :].partition(_BEGIN)
    after = rest.partition(_END)[2] if _END in rest else rest
    parts = [before.strip(), _BEGIN, _body(repo_id, ordered, entries).strip(), _END, after.strip()]
    return (
        f"---\n{yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)}---\n\n"
        + "\n\n".join(filter(None, parts))
        + "\n"
    )


def _configs(indexes: Sequence[Json], earlier: Sequence[Json]) -> list[Json]:
    configs = {config["config_name"]: dict(config) for config in earlier}
    for index in indexes:
        for name, path in index["configs"].items():
            config = configs.setdefault(name, {"config_name": name})
            known = config.get("data_files") or []
            known = (
                known
                if isinstance(known, list) and all(isinstance(its, dict) for its in known)
                else [{"split": "train", "path": known}]
            )
            if all(its.get("split") != index["version"] for its in known):
                config["data_files"] = [*known, {"split": index["version"], "path": path}]
    return list(configs.values())


def _body(repo_id: str, indexes: Sequence[Json], entries: Mapping[str, Mapping[str, Json]]) -> str:
    newest = indexes[-1]
    return Template(resource("release", "hub/card.md").read_text(encoding="utf-8")).substitute(
        title=markdown.plain(newest["title"]),
        cautions="".join(f"> {markdown.plain(caution)}\n\n" for caution in newest["leaderboard"]["cautions"]),
        repo_id=repo_id,
        version=newest["version"],
        bundle=newest["bundle"],
        task=next(task for task in newest["health"]["tasks"] if task != "overall"),
        versions="\n".join(_version(index, entries.get(index["version"], {})) for index in reversed(indexes)),
    )


def _version(index: Json, entries: Mapping[str, Json]) -> str:
    lineage, board = index["lineage"], index["leaderboard"]
    counts = ", ".join(
        f"{task} {its['samples']}"
        for task, its in sorted(index["health"]["tasks"].items())
        if task != "overall"
    )
    labels = ", ".join(f"{count} {_LABELS[kind]}" for kind, count in (lineage["labels"] or {}).items())
    facts = [
        f"Samples: {index['health']['samples']} ({counts}).",
        f"Labels: {labels or 'as published earlier'}.",
    ]
    if lineage["parent"]:
        changes = f"{lineage['added']} added, {len(lineage['retired'])} retired, {len(lineage['corrected'])} corrected"
        facts.append(f"Grown from {lineage['parent']['version']}: {changes}.")
    if audit := lineage["audit"]:
        auditors = [f"{its['name']} ({its['kind']})" for its in audit["auditors"]]
        facts += [f"Auditors: {some(auditors, 12)}."] * bool(auditors)
        alphas = {name: audit[f"alpha_{name}"] for name in ("verdicts", "grades")}
        facts += [
            f"Krippendorff's alpha for {name}: {its:.2f}." for name, its in alphas.items() if its is not None
        ]
    later = Leaderboard.of(entries, {})
    rows = sorted([*board["rows"], *later.rows], key=lambda row: (row["profile"], -(row.get("MRR") or 0)))
    tables = [
        Table(
            f"Leaderboard, {title}",
            list(COLUMNS),
            [[row.get(key) for key in COLUMNS.values()] for row in its],
        )
        for title, its in Leaderboard([row for row in rows if row["task"] == "overall"]).tables()
    ]
    bullets = "".join(f"- {markdown.plain(fact)}\n" for fact in [*board["cautions"], *later.cautions, *facts])
    parts = [table_to_markdown(table, 3) for table in (*tables, *list(health_tables(index["health"]))[:3])]
    return "\n".join([f"## Version {markdown.plain(index['version'])}\n", bullets, *parts])
