"""Contributors' samples: one from one change, and the check that a pull request must pass."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from curation.checks.gates import Drop, Funnel
from curation.core.errors import DataError, UsageError
from curation.core.executor import SERIAL
from curation.core.jsonl import write_json
from curation.corpus.from_git import GitCorpus
from curation.corpus.profile import profile_named
from curation.mining.change import Change
from curation.mining.miner import Reading, Site, miners
from curation.mining.pipeline import miner_for
from curation.mining.sources.choosing import one_pull, site_of
from curation.mining.sources.history import change_at, with_files
from curation.mining.spans import with_spans
from curation.proving.reproduce import ReproduceOptions, reproduce
from curation.repos.finder import RepoFinder
from curation.repos.naming import NamedRepository, open_repository
from curation.samples.frozen import load_frozen
from curation.samples.reading import load_samples, sample_files
from curation.samples.sample import Sample
from curation.sandbox.process import SandboxOptions, scratch_folder
from curation.workspace.version import DRAFT, PROPOSALS, Version

_PULL_URL = re.compile(r"https?://[^/]+/([\w.-]+/[\w.-]+)/pull/(\d+)(?:[/?#].*)?")
_REWORD = "Reword it with --title, --body or --set FIELD=TEXT."
_ADVICE = {
    "too_little_text": "Say what the change is for with --title and --body.",
    "gold_in_query": _REWORD,
    "fix_in_query": _REWORD,
    "private_text": _REWORD,
    "housekeeping": "If it does change behaviour, say so with --title.",
    "gold_not_in_corpus": "Name files that exist before the change, with --gold.",
    "no_existing_test": "It needs a change to an existing test; for a new test, try --reproduce.",
    "no_source_change": "It needs a change to source code; --config can correct file roles.",
    "sweeping_change": "Propose one commit of it, as PATH@COMMIT.",
    "too_many_gold": "Propose one commit of it, as PATH@COMMIT.",
    "not_reproduced": "Pass --reproduce to run its tests.",
    "already_in_version": "The benchmark has this change already.",
}


@dataclass(frozen=True)
class Wishes:
    task: str | None = None
    comment: str | None = None
    title: str | None = None
    body: str | None = None
    gold: Sequence[str] = ()
    fields: Mapping[str, str] = field(default_factory=dict)
    # Given where the tests are to be run.
    conditions: SandboxOptions | None = None
    config: Path | None = None
    name: str | None = None


def proposals_folder(root: Path) -> Path:
    return root / "benchmark" / PROPOSALS


def draft_proposals(target: str, root: Path, wishes: Wishes, finder: RepoFinder) -> Funnel:
    """Every sample that the change gives and that passes the gates, and what stopped the others."""
    origin, site, change = _locate(target, wishes, finder)
    change = replace(
        change, title=wishes.title or change.title, body=change.body if wishes.body is None else wishes.body
    )
    task = wishes.task or (
        "comment2context" if wishes.comment else "trace2code" if wishes.conditions else None
    )
    funnel = Funnel()
    for miner in [miner_for(task)] if task else miners().values():
        outcomes = list(miner.mine(Reading(change, site))) or [Drop("no_review_comment")]
        mined = Funnel.of(outcomes)
        if miner.spans_from_fix:
            mined.replace_kept(with_spans(mined.kept, site.repository, SERIAL))
        funnel.kept += mined.kept
        funnel.dropped += [replace(drop, about=drop.about | {"task": miner.task}) for drop in mined.dropped]
    if wishes.conditions and funnel.kept:
        with scratch_folder() as scratch:
            plan = ReproduceOptions(origin.finder, wishes.conditions, config=wishes.config)
            proven = reproduce(funnel.kept, scratch / "proven.jsonl", plan, SERIAL).funnel
        funnel.replace_kept([*proven.kept, *proven.dropped])
    funnel.replace_kept(_corrected(sample, wishes) for sample in funnel.kept)
    funnel.apply_rules(GitCorpus(origin.finder, profile_named(), offline=True), finished=True)
    ours = {sample.id for sample in funnel.kept}
    funnel.drop_repeats([*frozen_samples(root), *(s for s in _proposed(root) if s.id not in ours)])
    return funnel


def refusal(funnel: Funnel) -> DataError:
    def explain(drop: Drop) -> str:
        task = drop.sample.task.name if drop.sample else drop.about["task"]
        detail = f" ({drop.detail.splitlines()[-1]})" if drop.detail else ""
        return f"  {task}: stopped by {drop.reason}{detail}. {_ADVICE.get(drop.reason, 'Another change would help.')}"

    return DataError(
        "this change gives no sample", fix="\n".join(dict.fromkeys(map(explain, funnel.dropped)))
    )


def write_proposal(root: Path, sample: Sample) -> Path:
    path = proposals_folder(root) / f"{sample.id}.json"
    write_json(path, sample.row)
    return path


def frozen_samples(root: Path) -> Iterator[Sample]:
    """Loading a version checks its digests."""
    for folder in sorted((root / "benchmark").glob("[!.]*/")):
        if folder.is_dir() and folder.name not in (PROPOSALS, DRAFT):
            yield from load_frozen(Version(root, folder.name)).samples


def _proposed(root: Path) -> list[Sample]:
    folder = proposals_folder(root)
    return load_samples([folder]) if folder.is_dir() and sample_files([folder]) else []


def _locate(target: str, wishes: Wishes, finder: RepoFinder) -> tuple[NamedRepository, Site, Change]:
    url, (path, _, revision) = _PULL_URL.fullmatch(target), target.rpartition("@")
    if not url and not (path and revision):
        raise UsageError(f"{target!r} is neither a pull request's URL nor PATH@COMMIT")
    name = url[1] if url else wishes.name or ""
    origin = (
        NamedRepository(name, finder.get(name), finder) if url else open_repository(path, finder, name=name)
    )
    site = site_of(origin, wishes.config)
    change = (
        one_pull(origin, site, int(url[2])) if url else change_at(origin.name, origin.repository, revision)
    )
    if wishes.comment:
        number = re.search(r"(\d+)$", wishes.comment)
        change = replace(change, threads=[t for t in change.threads if number and t.id == int(number[1])])
        if not change.threads:
            raise UsageError(f"{wishes.comment} is not a comment that opens a thread of this pull request")
    if not url:
        origin.finder.keep_copy(origin.name, change.fix)
    return origin, site, with_files(origin.repository, [change])[0]


def _corrected(sample: Sample, wishes: Wishes) -> Sample | Drop:
    if unknown := [name for name in wishes.fields if not isinstance(sample.query.fields.get(name), str)]:
        return Drop("no_such_field", f"its query has no text field {unknown[0]}", sample)
    given = {"title": wishes.title, "body": wishes.body, "gold": wishes.gold or None, **wishes.fields}
    corrected = sample.with_gold(wishes.gold) if wishes.gold else sample
    if wishes.gold and corrected.gold_files != sample.gold_files:
        # Gold that was typed in is no longer what the evidence showed.
        corrected = corrected.updated(metadata={"evidence": sample.evidence | {"source": "contributor"}})
    note = {"proposal": {"corrected": [name for name, value in given.items() if value is not None]}}
    return corrected.updated(query=dict(wishes.fields), metadata=note)
