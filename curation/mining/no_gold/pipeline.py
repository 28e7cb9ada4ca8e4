"""`arb mine-no-gold`: one kind of sample, from some repositories."""

from collections.abc import Sequence

from curation.checks.gates import Funnel, strongest_first
from curation.core.errors import UsageError
from curation.mining.no_gold import outside_cause, wrong_repo
from curation.mining.no_gold.flaky_ci import FLAKY_CI
from curation.mining.pipeline import MiningOptions, mine
from curation.mining.repository import MinedRepository
from curation.mining.sources import github
from curation.mining.sources.source import SourceOptions
from curation.samples.sample import Sample


def mine_no_gold(
    kind: str, repos: Sequence[MinedRepository], options: SourceOptions, queries: Sequence[Sample]
) -> Funnel:
    """`queries` are for the kind `wrong-repo`, and the other two ask GitHub."""
    if (kind == "wrong-repo") != bool(queries):
        raise UsageError("--queries goes with --kind wrong-repo, and with no other")
    if kind == "wrong-repo":
        funnel = Funnel.of(wrong_repo.pair([query for query in queries if query.gold_files], repos))
    elif kind == "outside-cause":
        per_repo = (outside_cause.mine_issues(repo, github.discussed_issues(repo, options)) for repo in repos)
        funnel = Funnel.of(outcome for outcomes in per_repo for outcome in outcomes)
    else:
        funnel = mine(repos, FLAKY_CI, MiningOptions(changes=options, source=github.SOURCE.name))
    funnel.apply_rules()
    funnel.replace_kept(strongest_first(funnel.kept))
    funnel.drop_repeats()
    for repo in repos:
        funnel.replace_kept(
            repo.with_origin(each) if each.repo == repo.name else each for each in funnel.kept
        )
        repo.keep(sample.base_commit for sample in funnel.kept if sample.repo == repo.name)
    return funnel
