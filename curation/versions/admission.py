"""What would enter a new version, and why the rest would not. Nothing is written here."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from curation.audit.agreement import agreement
from curation.audit.decisions import Decision, State, decide
from curation.audit.verdicts import VALID, VERDICTS, Verdict
from curation.checks.gates import Drop, Funnel, strongest_first
from curation.core.errors import DataError, UsageError, some
from curation.core.executor import Workers
from curation.core.files import sha256_file
from curation.core.jsonl import Json
from curation.corpus.opening import corpus_for
from curation.repos.finder import RepoFinder
from curation.retrieval.retrievers.controls import Churn
from curation.samples.frozen import Frozen, is_ours, load_frozen
from curation.samples.sample import PROVEN, Sample
from curation.scoring.evaluate import System, evaluate
from curation.versions.selection import select
from curation.versions.splits import split
from curation.workspace.recipe import STARTER_NAME, load_recipe
from curation.workspace.version import DRAFT, Version


@dataclass(frozen=True)
class Application:
    version: Version
    candidates: Sequence[Sample]
    verdicts: Sequence[Verdict] = ()
    parent: Frozen | None = None
    allow_unaudited: bool = False
    # The parent's ids, each with its reason.
    retire: Mapping[str, str] = field(default_factory=dict)
    correct: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Admission:
    inherited: list[Sample]
    funnel: Funnel
    about: Json

    @property
    def samples(self) -> list[Sample]:
        return [*self.inherited, *self.funnel.kept]


def load_parent(version: Version) -> Frozen:
    if version.name == DRAFT:
        raise UsageError("a draft can be replaced at any time, so it cannot be a parent")
    parent = load_frozen(version)
    if parent.is_starter:
        fix = "For the published V1, run `arb download-benchmark --version v1`, and freeze with --root data."
        raise DataError("this is the starter set, which cannot be a parent", path=version.benchmark, fix=fix)
    return parent


def admit(application: Application, finder: RepoFinder, workers: Workers) -> Admission:
    version, parent = application.version, application.parent
    ancestor = parent.version if parent else None
    recipe, finder = load_recipe(version), finder.for_version(ancestor).for_version(version)
    inherited, decisions = _carried_over(application), decide(application.candidates, application.verdicts)
    audited = {decision.sample.id: decision for decision in decisions if decision.state is State.ACCEPTED}
    funnel = Funnel.of(_judged(decision, application) for decision in decisions)
    corpus = corpus_for(version, finder, ancestor=ancestor)
    funnel.apply_rules(corpus, finished=True)
    corrections = [sample for sample in funnel.kept if sample.id in application.correct]
    if failed := [drop for drop in funnel.dropped if drop.sample and drop.sample.id in application.correct]:
        raise DataError(
            f"a correction cannot enter: {failed[0].row()['id']}: {failed[0].reason} {failed[0].detail}"
        )
    # Of near-duplicates the audited one stays, and then the better evidenced.
    funnel.replace_kept(
        sorted(
            strongest_first(s for s in funnel.kept if s not in corrections), key=lambda s: s.id not in audited
        )
    )
    funnel.drop_repeats([*inherited, *corrections])
    churn = {}
    if "max_churn_mrr" in recipe.section("balance") and funnel.kept:
        [run] = evaluate(
            [System(Churn())],
            [*inherited, *corrections, *funnel.kept],
            corpus,
            workers=workers,
            finder=finder,
        )
        churn = {row["sample_id"]: row["metrics"]["MRR"] for row in run.details if "MRR" in row["metrics"]}
    funnel.replace_kept([*corrections, *select([*inherited, *corrections], funnel.kept, recipe, churn)])
    samples = [*inherited, *funnel.kept]
    before = parent.manifest if parent and is_ours(parent.manifest) else {}
    unaudited = {s.id for s in funnel.kept if s.id not in audited} | (
        {s.id for s in inherited} & {*before.get("unaudited_ids", ())}
    )
    about = provenance(samples, unaudited) | {
        "starter": recipe.name == STARTER_NAME,
        "parent": parent
        and {"version": parent.version.name, "total": len(parent.samples), "sha256": _pin(parent)},
        "added": len(funnel.kept) - len(corrections),
        "retired": dict(application.retire),
        "corrected": dict(application.correct),
        "left_out": funnel.reasons,
        "audit": agreement(decisions),
        "splits": split(samples, recipe, before.get("splits", {})) if samples else {},
    }
    return Admission(inherited, funnel, about)


def require_change(admission: Admission) -> None:
    if not admission.samples or not (admission.funnel.kept or admission.about["retired"]):
        reasons = admission.funnel.reasons
        hint = " Give the verdicts with --log, or pass --allow-unaudited." * ("unaudited" in reasons)
        counts = some((f"{reason} ({count})" for reason, count in reasons.items()), 6) or "none given"
        raise DataError(f"no sample would enter: {counts}", fix=f"--dry-run says why for each.{hint}")


def provenance(samples: Sequence[Sample], unaudited: set[str]) -> Json:
    """Where the labels came from. A sample that was both proven and audited counts under both."""

    def sources(sample: Sample) -> Iterator[str]:
        auditors = (sample.row.get("audit") or {}).get("auditors", ()) if sample.id not in unaudited else ()
        found = {auditor["kind"] for auditor in auditors} | (
            {"execution"} if sample.evidence.get("source") == PROVEN else set()
        )
        yield from sorted(found) or ["none" if sample.id in unaudited else "inherited"]

    labels = Counter(source for sample in samples for source in sources(sample))
    written = sum(sample.metadata.get("query_author") == "model" for sample in samples)
    return {
        "labels": dict(labels),
        "unaudited": len(unaudited),
        "unaudited_ids": sorted(unaudited),
        "model_written": written,
    }


def _pin(parent: Frozen) -> dict[str, str]:
    return {path.name: sha256_file(path) for path in parent.files}


def _carried_over(application: Application) -> list[Sample]:
    known = {sample.id: sample for sample in (application.parent.samples if application.parent else ())}
    changed = {**application.retire, **application.correct}
    if unknown := [id_ for id_ in changed if id_ not in known]:
        raise UsageError(f"the parent has no sample {some(unknown)}")
    if both := sorted(application.retire.keys() & application.correct.keys()):
        raise UsageError(f"{some(both)} cannot be both retired and corrected")
    if absent := sorted(application.correct.keys() - {sample.id for sample in application.candidates}):
        raise UsageError(f"no file holds the corrected row of {some(absent)}")
    return [sample for id_, sample in known.items() if id_ not in changed]


def _judged(decision: Decision, application: Application) -> Sample | Drop:
    sample = decision.sample
    if sample.id in application.retire:
        return Drop("retired", application.retire[sample.id], sample)
    if decision.state is State.ACCEPTED:
        return decision.corrected()
    if decision.state is State.REJECTED:
        return Drop(decision.reason, "the auditors' verdict", sample)
    if decision.state is State.DISPUTED:
        return Drop("disputed", "awaits an adjudicator: `arb audit push --disputed`", sample)
    if (own := (sample.row.get("audit") or {}).get("verdict")) in VERDICTS and own != VALID:
        return Drop(own, "the row's own verdict", sample)
    if any(
        verdict.sample_id == sample.id and verdict.verdict == "leaked" for verdict in application.verdicts
    ):
        return Drop("leaked", "an earlier form of it was judged so; audit it again", sample)
    return (
        sample if application.allow_unaudited else Drop("unaudited", "has no accepting verdict yet", sample)
    )
