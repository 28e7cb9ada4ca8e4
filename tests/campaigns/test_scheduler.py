from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from curation.campaigns.grow.scheduler import (
    Backlog,
    next_backlog,
    next_candidate,
    probe_seconds,
    seconds_for_next_try,
)
from curation.checks.gates import Drop
from curation.checks.reasons import Reason
from curation.proving.outcomes import ProofCost
from curation.proving.prover import Attempt
from curation.samples.sample import Sample
from tests.support.samples import row
from tools.figures import replay
from tools.figures.scheduler import Plain


def candidate(name, days_ago=0):
    return Sample(row(name, metadata={"merged_at": str(date(2025, 1, 1) - timedelta(days_ago))}))


def backlog(*tries, waiting=()):
    """A backlog whose tries each came to a reason, or to a proof for None, after some seconds."""
    made = Backlog(waiting=list(waiting))
    for number, (reason, seconds) in enumerate(tries):
        tried = candidate(f"tried{number}", days_ago=400)
        made.running.append(tried)
        made.finish(Attempt(tried, Drop(reason, "", tried) if reason else tried, ProofCost(total=seconds)))
    return made


def test_every_repository_is_probed_before_the_best_gets_a_second_try():
    quick, slow, unprobed = backlog((None, 1)), backlog((None, 90)), backlog()
    assert next_backlog([quick, slow, unprobed], for_variety=[slow]) is unprobed
    assert next_backlog([slow, quick], for_variety=[]) is quick


def test_what_variety_asks_for_gets_one_proof_at_a_time():
    quick, slow = backlog((None, 1)), backlog((Reason.NO_FAILURE, 900))
    assert next_backlog([quick, slow], for_variety=[slow]) is slow
    slow.running.append(candidate("under way"))
    assert next_backlog([quick, slow], for_variety=[slow]) is quick


def test_a_postponed_candidate_goes_last_and_gets_twice_the_time():
    other = candidate("other", days_ago=2_000)
    waiting = backlog(*[(Reason.NOT_REPRODUCED, 60)] * 20, waiting=[other])
    assert (len(waiting.waiting), waiting.is_given_up) == (21, False)
    assert next_candidate(waiting, waiting.waiting) is other
    assert seconds_for_next_try(waiting, at_least=60) == 120


def test_a_repository_is_given_up_only_after_many_more_failures_than_proofs():
    failures = [(Reason.BROKEN_ENVIRONMENT, 1)] * 15
    assert backlog(*failures).is_given_up
    assert not backlog((None, 1), *failures).is_given_up


@given(st.integers(60, 86_400), st.integers(1, 200), st.integers(1, 64))
def test_all_probes_fit_into_half_of_the_budget_and_none_takes_over_a_tenth(budget, repos, jobs):
    seconds = probe_seconds(budget, repos, jobs)
    assert 0 < seconds <= budget / 10 + 1e-6
    assert seconds * repos / jobs <= budget / 2 + 1e-6


def test_a_short_replay_of_real_proofs_reaches_every_repository():
    figures = replay.replay(Plain, replay.draw([*replay.TUNING, *replay.HELD_OUT], seed=0), budget=600)
    assert (figures["probed"], figures["longest_probe"] <= 0.1, figures["proofs"] > 0) == (1, True, True)
