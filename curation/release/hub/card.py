"""The dataset card. What stands outside its marked part, in the text or the front matter, is the maintainer's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import Template

import yaml

from curation.core.errors import DataError, some
from curation.core.jsonl import Json
from curation.core.resources import resource
from curation.release.hub.datasheet import datasheet_tables
from curation.release.hub.index import ReleaseIndex
from curation.release.hub.licence_ids import licence_metadata
from curation.release.mteb import task_source
from curation.reports import markdown
from curation.reports.leaderboard import Leaderboard
from curation.reports.leaderboard_tables import tables as leaderboard_tables
from curation.reports.tables import (
    dates_table,
    faults_table,
    judged_tables,
    precision_tables,
    skew_table,
    systems_table,
)
from curation.scoring.records import Summary
from curation.scoring.run import OVERALL
from curation.workspace.manifest import AuditSummary, SpotCheck

_BEGIN = "<!-- arb: generated from here; edit above or below -->"
_END = "<!-- arb: generated up to here -->"
_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)
_LABELS = {
    "human": "audited by people",
    "model": "model-labelled",
    "execution": "proven by running tests",
    "spot_check": "admitted unread after a spot check",
    "none": "mined only",
    "inherited": "as published earlier",
}

# The summaries that were added to a version after it was published, by their path.
Entries = Mapping[str, Summary]


def write_card(
    existing: str, repo_id: str, indexes: Sequence[ReleaseIndex], entries: Mapping[str, Entries]
) -> str:
    """The card's new text. `indexes` describes every published version, and `entries` is by version."""
    front_matter, text = _split_front_matter(existing, repo_id)
    oldest_first = sorted(indexes, key=lambda index: _natural_order(index.version))
    newest = oldest_first[-1]
    metadata = {
        "pretty_name": newest.title,
        **licence_metadata(newest.license),
        "task_categories": ["text-retrieval"],
        **front_matter,
        "configs": _configs(oldest_first, front_matter.get("configs") or []),
    }
    above, _, below = text.partition(_BEGIN)
    if _END in below:
        _, _, below = below.partition(_END)
    parts = [
        above.strip(),
        _BEGIN,
        _generated_part(repo_id, oldest_first, entries).strip(),
        _END,
        below.strip(),
    ]
    body = "\n\n".join(part for part in parts if part)
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)}---\n\n{body}\n"


def _split_front_matter(card: str, repo_id: str) -> tuple[Json, str]:
    """The card's YAML metadata, and the text after it."""
    card = card.replace("\r\n", "\n").removeprefix("\ufeff")
    match = _FRONT_MATTER.match(card)
    if not match:
        return {}, card
    try:
        return dict(yaml.safe_load(match[1]) or {}), card[match.end() :]
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise DataError("its front matter is not a YAML mapping", path=f"{repo_id}/README.md") from error


def _natural_order(version: str) -> list[str]:
    """Puts v2 before v10."""
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", version)]


def _configs(indexes: Sequence[ReleaseIndex], existing: Sequence[Json]) -> list[Json]:
    """The front matter's configs, with each version as a split of every config that it has."""
    configs = {config["config_name"]: dict(config) for config in existing}
    for index in indexes:
        for name, path in index.configs.items():
            config = configs.setdefault(name, {"config_name": name})
            splits = config.get("data_files") or []
            # Bare paths are the Hub's shorthand for one split named train.
            if not isinstance(splits, list) or not all(isinstance(split, dict) for split in splits):
                splits = [{"split": "train", "path": splits}]
            if all(split.get("split") != index.version for split in splits):
                config["data_files"] = [*splits, {"split": index.version, "path": path}]
    return list(configs.values())


def _generated_part(
    repo_id: str, oldest_first: Sequence[ReleaseIndex], entries: Mapping[str, Entries]
) -> str:
    newest = oldest_first[-1]
    cautions = [f"> {markdown.prose(caution)}\n\n" for caution in newest.leaderboard.get("cautions", [])]
    sections = [_version_section(index, entries.get(index.version, {})) for index in reversed(oldest_first)]
    return Template(resource("release", "hub/card.md").read_text(encoding="utf-8")).substitute(
        title=markdown.plain(newest.title),
        cautions="".join(cautions),
        repo_id=repo_id,
        version=newest.version,
        bundle=newest.bundle,
        task=next(task for task in newest.health.tasks if task != OVERALL),
        versions="\n".join(sections),
        mteb=_mteb_part(repo_id, newest),
    )


def _mteb_part(repo_id: str, index: ReleaseIndex) -> str:
    if "top_ranked" not in index.configs:
        return ""
    name = f"{repo_id.rpartition('/')[2]}-{index.version}"
    task = task_source(name=name, place=repr(repo_id), revision=index.version, split=index.version)
    run = 'mteb.evaluate(mteb.get_model("sentence-transformers/all-MiniLM-L6-v2"), Task())'
    return f"With MTEB:\n\n```python\nimport mteb\n{task}\n\n{run}\n```\n\n"


def _version_section(index: ReleaseIndex, entries: Entries) -> str:
    released = Leaderboard.from_json(index.leaderboard)
    added_later = Leaderboard.of(entries)
    overall = [
        each
        for each in (*released.standings, *released.under_fair, *added_later.standings)
        if each.conditions.task == OVERALL
    ]
    tables = [
        replace(table, title=f"Leaderboard, {table.title}")
        for table in leaderboard_tables(Leaderboard(overall), with_intervals=True)
    ]
    tables += [
        *(datasheet_tables(index.datasheet) if index.datasheet else ()),
        dates_table(index.health),
        systems_table(index.health),
        *judged_tables(index.health),
        *precision_tables(index.health),
        skew_table(index.health),
        faults_table(index.health),
    ]
    bullets = [*released.cautions, *added_later.cautions, *_facts(index)]
    parts = [
        f"## Version {markdown.plain(index.version)}\n",
        "".join(f"- {markdown.prose(bullet)}\n" for bullet in bullets),
    ]
    parts += [markdown.section(table, level=3) for table in tables]
    return "\n".join(parts)


def _facts(index: ReleaseIndex) -> list[str]:
    lineage = index.lineage
    tasks = index.health.tasks
    sizes = ", ".join(f"{task} {tasks[task].samples}" for task in sorted(tasks) if task != OVERALL)
    labels = ", ".join(f"{count} {_LABELS[source]}" for source, count in (lineage.labels or {}).items())
    facts = [f"Samples: {index.health.samples} ({sizes}).", f"Labels: {labels or _LABELS['inherited']}."]
    if lineage.parent:
        retired = len(lineage.retired or {})
        corrected = len(lineage.corrected or {})
        changes = f"{lineage.added} added, {retired} retired, {corrected} corrected"
        facts.append(f"Grown from {lineage.parent.version}: {changes}.")
    if lineage.audit:
        facts += _audit_facts(lineage.audit)
    if lineage.spot_check:
        facts += _spot_check_facts(lineage.spot_check)
    if index.datasheet:
        facts.append(f"Canary: {index.datasheet.canary}. Keep any text that holds it out of training data.")
    return facts


def _spot_check_facts(check: SpotCheck) -> list[str]:
    if not any(each.admitted for each in check.groups) and not any(each.admitted for each in check.tasks):
        return []
    facts = [
        f"Spot check: a random share of the candidates was audited (seed {check.seed}), and others were admitted "
        f"where the precision is at least {check.min_precision:.0%} with 95% confidence. The manifest lists the ids of both."
    ]
    for group in check.groups:
        fact = f"{group.repo}, {group.task}: {group.right} of {len(group.read)} read were right"
        if group.interval:
            fact += f", so {group.interval[0]:.0%} to {group.interval[1]:.0%} of the rest are"
        facts.append(f"{fact}; {len(group.admitted)} were admitted unread.")
    for each in check.tasks:
        fact = f"{each.task}: {each.right} of {len(each.read)} read were right"
        fact += f", and {len(each.admitted)} were admitted unread."
        if each.admitted and each.interval:
            low, high = each.interval
            fact += f" With the accepted ones, their precision is about {each.estimate:.0%} ({low:.0%} to {high:.0%})."
        facts.append(fact)
    return facts


def _audit_facts(audit: AuditSummary) -> list[str]:
    facts = []
    if audit.auditors:
        auditors = [f"{auditor.name} ({auditor.kind})" for auditor in audit.auditors]
        facts.append(f"Auditors: {some(auditors, 12)}.")
    for judge in audit.judges:
        agreed = f"agreed with the auditors on {judge.agreed} of {judge.compared} samples"
        outcome = agreed if judge.compared else "was not compared with any auditor"
        facts.append(f"The judge {judge.name} (a model; prompt {judge.prompt}) {outcome}.")
    if audit.alpha_verdicts is not None:
        facts.append(f"Krippendorff's alpha for verdicts: {audit.alpha_verdicts:.2f}.")
    if audit.alpha_grades is not None:
        facts.append(f"Krippendorff's alpha for grades: {audit.alpha_grades:.2f}.")
    return facts
