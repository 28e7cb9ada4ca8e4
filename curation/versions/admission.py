"""What would enter a new version, and why the rest would not. Nothing is written here."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from msgspec import UNSET, UnsetType, structs

from curation.audit.agreement import agreement
from curation.audit.decisions import Decision, State, decide, gold_stood, unchosen_gold_warning
from curation.audit.spot_check import SpotCheckPlan, outcome
from curation.audit.terms import DEFAULT_MIN_PRECISION
from curation.audit.verdicts import Verdict
from curation.benchmark import Benchmark
from curation.checks.gates import Drop, Funnel, strongest_first
from curation.checks.reasons import Reason
from curation.core.errors import DataError, UsageError, some
from curation.core.files import sha256_file
from curation.core.progress import notice
from curation.core.records import from_json, to_json
from curation.health.precision import by_hardness
from curation.languages.layout import Layout
from curation.repos.finder import RepoFinder
from curation.repos.history import is_shallow
from curation.retrieval.retrievers.controls import Churn
from curation.samples.frozen import Frozen, load_frozen, role_patterns
from curation.samples.sample import SPOT_CHECK, UNPROVEN, Sample, stated_origins
from curation.scoring.rules import Rules
from curation.scoring.system import System
from curation.versions.audit_gate import apply_verdicts
from curation.versions.inheritance import Inheritance, growth_record
from curation.versions.pooled import pooled_originals, reason_for, rejected_in_pool, take_accepted
from curation.versions.selection import select
from curation.versions.splits import split
from curation.workspace.manifest import AuditSummary, Parent, Provenance, SpotCheck, Tally, Yield
from curation.workspace.recipe import STARTER_NAME, UNCHANGED, GrowRepo, Recipe
from curation.workspace.version import DRAFT, Version


@dataclass(frozen=True, kw_only=True)
class FreezeOptions:
    """What a curator tells `arb freeze` besides the candidates."""

    verdicts: Sequence[Verdict] = ()
    parent: Frozen | None = None
    allow_unaudited: bool = False
    # Lets in the most unread candidates whose precision is at least `min_precision`, with 95% confidence.
    spot_check: SpotCheckPlan | None = None
    min_precision: float = DEFAULT_MIN_PRECISION
    # The parent's ids, each with its reason. A corrected row is replaced by the candidate with its id.
    retire: Mapping[str, str] = field(default_factory=dict)
    correct: Mapping[str, str] = field(default_factory=dict)
    # The repositories that `arb grow` has mined for the version.
    grown_from: Sequence[GrowRepo] = ()
    funnel: Mapping[str, Yield] = field(default_factory=dict)


@dataclass(frozen=True)
class Admission:
    """The new version, before it is written."""

    # The parent's rows that carry over unchanged.
    inherited: list[Sample]
    # The candidates that enter, and those that do not.
    funnel: Funnel
    provenance: Provenance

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


def admit(candidates: Benchmark, options: FreezeOptions) -> Admission:
    """Puts the candidates through the audit's verdicts, the rules, the duplicate check and the recipe."""
    parent = options.parent
    recipe = candidates.recipe
    _check_corrections(candidates.samples, options)
    pooled = pooled_originals(candidates.samples, parent)
    inheritance = Inheritance(parent, recipe)
    too_old = {key: reason for key, reason in inheritance.too_old.items() if key not in options.correct}

    decisions = decide(candidates.samples, options.verdicts)
    if warning := unchosen_gold_warning(decisions):
        notice(warning)
    check = outcome(options.spot_check, decisions, options.min_precision) if options.spot_check else None
    # Under a spot check, the judge only predicts.
    deciding = [each.by_auditors for each in decisions] if check else decisions
    options = replace(options, retire={**rejected_in_pool(decisions, pooled), **options.retire})
    audited = {decision.sample.id for decision in deciding if decision.state is State.ACCEPTED}
    funnel = Funnel.of(
        apply_verdicts(deciding, options.verdicts, check, allow_unaudited=options.allow_unaudited)
    )
    funnel.apply(
        partial(
            _require_fitting_additions, candidates.fair_rules, {each.id: each for each in candidates.samples}
        )
    )
    retired_by_name = options.retire
    options = replace(options, retire={**too_old, **options.retire})
    funnel.apply(partial(_leave_out_retired, options.retire))
    vouched_for = {each.sample.id for each in decisions if each.by_auditors.state is State.ACCEPTED}
    funnel.apply(
        lambda each: (
            each
            if each.id in options.correct
            else inheritance.screened(each, is_accepted=each.id in vouched_for)
        )
    )
    accepted = take_accepted(funnel, pooled, candidates.corpus)
    reasons = {sample.id: reason_for(sample, pooled[sample.id]) for sample in accepted}
    options = replace(options, correct={**reasons, **options.correct})
    funnel.apply_rules(candidates.corpus, finished=True)
    funnel.replace_kept([*funnel.kept, *accepted])
    _refuse_losses_to_shallowness(funnel, candidates.finder)
    funnel.apply(partial(_require_eligible_gold, candidates.rules))
    funnel.apply(partial(_require_proof, recipe, options.correct))
    changed = {**options.retire, **options.correct}
    inherited = [sample for sample in (parent.samples if parent else ()) if sample.id not in changed]

    # A correction takes the place of a parent's row, so it does not compete with the new candidates.
    corrections = _corrections(funnel, options)
    settled = [*inherited, *corrections]
    new = strongest_first(sample for sample in funnel.kept if sample.id not in options.correct)
    # Of near-duplicates the audited one stays, and then the better evidenced.
    funnel.replace_kept(sorted(new, key=lambda sample: sample.id not in audited))
    funnel.drop_repeats(settled)

    churn = {}
    if recipe.balance.max_churn_mrr is not None and funnel.kept:
        churn = churn_mrrs(candidates.with_samples([*settled, *funnel.kept]))
    tags = {}
    if recipe.balance.max_shortcut_share is not None:
        growing_tasks = {sample.task.name for sample in funnel.kept}
        growing_tasks |= {task for task, target in recipe.targets.items() if target != UNCHANGED}
        capped = [sample for sample in (*settled, *funnel.kept) if sample.task.name in growing_tasks]
        tags = candidates.with_samples(capped).shortcuts()
    funnel.replace_kept([*corrections, *select(settled, funnel.kept, recipe, churn, tags)])

    samples = [*inherited, *funnel.kept]
    staying = pooled.keys() - options.retire.keys()
    unaudited = {
        sample.id for sample in funnel.kept if sample.id not in audited and not sample.is_spot_checked
    }
    if parent:
        unaudited |= {sample.id for sample in inherited} & set(parent.provenance.unaudited_ids or ())
    whole_provenance = structs.replace(
        provenance(candidates.with_samples(samples), unaudited),
        starter=recipe.name == STARTER_NAME,
        parent=_pinned(parent) if parent else None,
        added=len(funnel.kept) - len(corrections),
        retired=dict(options.retire),
        corrected=dict(options.correct),
        excluded=inheritance.excluded(deciding, retired_by_name, samples),
        growth=growth_record(
            candidates,
            options.grown_from,
            options.funnel,
            [each for each in funnel.kept if each not in corrections],
        )
        if options.grown_from
        else UNSET,
        left_out=dict(
            Counter(
                str(drop.reason) for drop in funnel.dropped if not (drop.sample and drop.sample.id in staying)
            )
        ),
        audit=from_json(AuditSummary, to_json(agreement(decisions))),
        spot_check=_as_entered(check, funnel.kept) if check else UNSET,
        precision=_precision(candidates, [each for each in decisions if each.sample.id not in pooled]),
        splits=split(samples, recipe, parent.splits if parent else {}) if samples else {},
        split_rules=recipe.splits or UNSET,
    )
    return Admission(inherited, funnel, whole_provenance)


def require_change(admission: Admission) -> None:
    """Raise if the version would be empty, or the same as its parent."""
    differs_from_parent = admission.funnel.kept or admission.provenance.retired
    if admission.samples and differs_from_parent:
        return
    reasons = admission.funnel.reasons
    counts = some((f"{reason} ({count})" for reason, count in reasons.items()), 6) or "none given"
    fix = "--dry-run says why for each."
    if Reason.UNAUDITED in reasons:
        fix += " Give the verdicts with --log, or pass --allow-unaudited."
    raise DataError(f"no sample would enter: {counts}", fix=fix)


def provenance(benchmark: Benchmark, unaudited: set[str]) -> Provenance:
    """Records the roles, the tags, and where the labels came from. A proven and audited sample counts as both."""
    samples = benchmark.samples
    labels: Counter[str] = Counter()
    for sample in samples:
        labels.update(_label_sources(sample, is_unaudited=sample.id in unaudited))
    origins = {repo: benchmark.finder.stated_origin(repo) for repo in benchmark.rules.roles}
    return Provenance(
        protocol=benchmark.protocol,
        profile=benchmark.corpus.profile,
        from_original=benchmark.is_from_original or UNSET,
        labels=dict(labels),
        unaudited=len(unaudited),
        unaudited_ids=sorted(unaudited),
        model_written=sum(sample.metadata.get("query_author") == "model" for sample in samples),
        roles={repo: role_patterns(roles) for repo, roles in benchmark.rules.roles.items()},
        layouts={
            repo: dict((roles.layout or Layout()).facts) for repo, roles in benchmark.rules.roles.items()
        },
        origins={repo: str(origin) for repo, origin in origins.items() if origin} | stated_origins(samples),
        shortcuts=benchmark.tags,
    )


def _precision(candidates: Benchmark, decisions: Sequence[Decision]) -> dict[str, Tally] | UnsetType:
    stood = gold_stood(decisions)
    settled = candidates.with_samples([sample for sample in candidates.samples if sample.id in stood])
    return by_hardness(stood, settled.tags) or UNSET


def _label_sources(sample: Sample, *, is_unaudited: bool) -> list[str]:
    sources: set[str] = set()
    if not is_unaudited:
        audit = sample.row.get("audit") or {}
        sources.update(auditor["kind"] for auditor in audit.get("auditors", ()))
    if sample.is_spot_checked:
        sources.add(SPOT_CHECK)
    if sample.is_proven:
        sources.add("execution")
    if sources:
        return sorted(sources)
    return ["none"] if is_unaudited else ["inherited"]


def _as_entered(check: SpotCheck, entered: Sequence[Sample]) -> SpotCheck:
    """A later gate may have stopped one that the spot check let in."""
    ids = {sample.id for sample in entered if sample.is_spot_checked}
    return structs.replace(
        check,
        groups=[
            structs.replace(each, admitted=sorted(ids.intersection(each.admitted))) for each in check.groups
        ],
        tasks=[
            structs.replace(each, admitted=sorted(ids.intersection(each.admitted))) for each in check.tasks
        ],
    )


def _pinned(parent: Frozen) -> Parent:
    digests = {path.name: sha256_file(path) for path in parent.files}
    return Parent(version=parent.version.name, total=len(parent.samples), sha256=digests)


def _check_corrections(candidates: Sequence[Sample], options: FreezeOptions) -> None:
    parent_samples = options.parent.samples if options.parent else []
    parent_ids = {sample.id for sample in parent_samples}
    changed = {**options.retire, **options.correct}
    unknown = [sample_id for sample_id in changed if sample_id not in parent_ids]
    if unknown:
        raise UsageError(f"the parent has no sample {some(unknown)}")
    both = sorted(options.retire.keys() & options.correct.keys())
    if both:
        raise UsageError(f"{some(both)} cannot be both retired and corrected")
    without_row = sorted(options.correct.keys() - {sample.id for sample in candidates})
    if without_row:
        raise UsageError(f"no file holds the corrected row of {some(without_row)}")


def _corrections(funnel: Funnel, options: FreezeOptions) -> list[Sample]:
    """The corrected rows. Dropping one would lose the parent's sample without a word, so that is an error."""
    for drop in funnel.dropped:
        if drop.sample and drop.sample.id in options.correct:
            raise DataError(f"a correction cannot enter: {drop.sample.id}: {drop.reason} {drop.detail}")
    return [sample for sample in funnel.kept if sample.id in options.correct]


def _leave_out_retired(retire: Mapping[str, str], sample: Sample) -> Sample | Drop:
    return Drop(Reason.RETIRED, retire[sample.id], sample) if sample.id in retire else sample


def _refuse_losses_to_shallowness(funnel: Funnel, finder: RepoFinder) -> None:
    """A version is for ever, so it must not lack samples only because a clone here lacks their commits."""
    lost = [drop.sample for drop in funnel.dropped if drop.sample and drop.reason is Reason.MISSING_COMMIT]
    for repo in sorted({sample.repo for sample in lost}):
        repository = finder.get_offline(repo)
        if repository and is_shallow(repository):
            ids = some(sample.id for sample in lost if sample.repo == repo)
            fix = "Run `git fetch --unshallow` in it, or mine a whole clone again."
            raise DataError(
                f"this shallow clone lacks the commits of {ids}", path=repository.git_dir, fix=fix
            )


def _require_eligible_gold(rules: Rules, sample: Sample) -> Sample | Drop:
    ineligible = rules.ineligible_gold(sample)
    if ineligible:
        return Drop(Reason.GOLD_NOT_ELIGIBLE, some(ineligible), sample)
    return sample


def _require_fitting_additions(fair: Rules, proposed: Mapping[str, Sample], sample: Sample) -> Sample | Drop:
    """Under any protocol, what an auditor adds must be of the kind that the task asks for."""
    unfit = [path for path in fair.ineligible_gold(sample) if path not in proposed[sample.id].gold_files]
    return Drop(Reason.GOLD_NOT_ELIGIBLE, some(unfit), sample) if unfit else sample


def _require_proof(recipe: Recipe, corrected: Container[str], sample: Sample) -> Sample | Drop:
    """A correction is no new sample, and the parent may be older than the recipe's demand."""
    if recipe.requires_proof(sample.task.name) and not sample.is_proven and sample.id not in corrected:
        return Drop(Reason.NOT_PROVEN, str((sample.evidence.get(UNPROVEN) or {}).get("reason", "")), sample)
    return sample


def churn_mrrs(benchmark: Benchmark) -> dict[str, float]:
    [run] = benchmark.run([System(Churn())])
    return {row["sample_id"]: row["metrics"]["MRR"] for row in run.details if "MRR" in row["metrics"]}
