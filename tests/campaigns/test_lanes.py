"""Which candidate `grow` proves next."""

import math
from pathlib import Path

from curation.campaigns.grow.choice import Choice, best_choice
from curation.campaigns.grow.lanes import Attempt, Lane, Mined
from curation.campaigns.grow.wants import Wants
from curation.checks.reasons import Reason
from curation.mining.miner import miner_for
from curation.samples.sample import Sample
from curation.workspace.recipe import Balance, GrowRepo, Recipe
from tests.support.samples import row


def candidate(name, year=2024, gold=("cart.py",), tests=()):
    more = {"more_gold": {"related_tests": list(tests)}, "metadata": {"merged_at": f"{year}-01-01"}}
    return Sample(row(name, "trace2code", f"{name} fails", gold, **more))


def lane_of(*candidates, **likely_shortcuts):
    mined = Mined(source="git", likely_shortcuts=likely_shortcuts)
    lane = Lane(GrowRepo(repo="acme/shop"), miner_for("trace2code"), mined=mined)
    lane.line_up(candidates)
    return lane


def waiting(lane):
    return [sample.id for sample in lane.waiting]


def test_hard_candidates_go_first_and_wide_fixes_last():
    wide = candidate("wide", 2026, [f"part{number}.py" for number in range(12)])
    lane = lane_of(candidate("old", 2021), wide, candidate("easy", 2025), candidate("new"), easy=["twin"])
    assert waiting(lane) == ["new", "old", "easy", "wide"]


def test_a_fix_of_three_files_waits_until_the_lane_has_had_a_quick_proof():
    three = candidate("three", 2025, ["a.py", "b.py", "c.py"])
    lane = lane_of(three, candidate("easy"), easy=["twin"])
    tried = candidate("tried")
    lane.note(tried, Attempt(sample=tried.row, seconds=200))
    assert waiting(lane) == ["easy", "three"]
    lane.note(tried, Attempt(sample=tried.row, seconds=20))
    assert waiting(lane) == ["three", "easy"]


def test_tests_that_took_long_once_wait_until_the_end():
    lane = lane_of(candidate("same", 2025, tests=["test_all.py"]), candidate("other", tests=["test_one.py"]))
    tried = candidate("tried", tests=["test_all.py"])
    lane.note(tried, Attempt(reason=Reason.NO_FAILURE, seconds=5))
    assert waiting(lane) == ["same", "other"]
    lane.note(tried, Attempt(reason=Reason.TIMEOUT, seconds=300))
    assert waiting(lane) == ["other", "same"]


def test_a_lane_promises_more_when_it_is_quick_fruitful_and_idle():
    sample = candidate("next")

    def promise(seconds=10, is_proven=True, running=0):
        lane = lane_of()
        lane.note(
            candidate("earlier", 2021), Attempt(sample=sample.row if is_proven else None, seconds=seconds)
        )
        lane.running = running
        return lane.promise(sample)

    assert promise() > max(promise(seconds=100), promise(is_proven=False), promise(running=1))


def test_an_easy_neighbour_goes_before_a_hard_stranger_only_while_it_is_far_cheaper():
    lane = lane_of(candidate("hard", 2021), candidate("easy"), easy=["twin"])
    tried = candidate("tried")
    lane.note(tried, Attempt(reason=Reason.BROKEN_ENVIRONMENT, seconds=50))
    assert lane.next_candidate(()).id == "hard"
    lane.note(tried, Attempt(sample=tried.row, seconds=50))
    assert lane.next_candidate(()).id == "easy"
    assert lane.next_candidate({"twin"}).id == "hard"
    lane.note(tried, Attempt(sample=tried.row, seconds=40))
    assert lane.next_candidate(()).id == "hard"


def test_a_lane_with_no_proof_keeps_to_neighbours():
    lane = lane_of(candidate("hard", 2021), candidate("easy"), easy=["twin"])
    for _ in range(2):
        lane.note(candidate("tried"), Attempt(reason=Reason.GOLD_IN_QUERY, seconds=50))
    assert lane.next_candidate(()).id == "easy"


def test_a_slow_lane_promises_little_for_an_untried_neighbour_and_after_a_refusal():
    quick = lane_of()
    quick.note(candidate("tried", 2021), Attempt(reason=Reason.NO_FAILURE, seconds=20))
    slow = lane_of()
    slow.note(candidate("tried"), Attempt(reason=Reason.NO_FAILURE, seconds=900))
    slow.note(candidate("refused", 2019), Attempt(reason=Reason.BROKEN_ENVIRONMENT, seconds=0.01))
    for sample in (candidate("neighbour"), candidate("stranger", 2026)):
        assert slow.promise(sample) < quick.promise(sample)


def test_a_language_counts_for_less_as_its_samples_grow():
    queued = [candidate(name, gold=[f"{name}.py"]) for name in ("coupon", "invoice", "parcel")]
    wants = Wants(Recipe(Path("release.toml")), [], queued, [], margin=0)
    assert wants.rarity(candidate("more")) == 0.5
    assert wants.rarity(candidate("first", gold=["cart.go"])) == 1


def test_a_slow_first_try_does_not_end_the_probing():
    lane = lane_of()
    cold_build = Attempt(reason=Reason.TIMEOUT, seconds=300)
    lane.note(candidate("first"), cold_build)
    assert not lane.is_probed
    lane.note(candidate("second"), cold_build)
    assert lane.is_probed


def test_after_a_broken_environment_another_time_is_tried():
    lane = lane_of(candidate("same_time", 2025), candidate("earlier", 2023))
    lane.note(candidate("tried", 2025), Attempt(reason=Reason.BROKEN_ENVIRONMENT))
    assert waiting(lane) == ["earlier", "same_time"]


def test_patience_is_that_of_the_slowest_proof_while_there_is_plenty_to_choose_from():
    lane = lane_of(*(candidate(f"waiting{number}") for number in range(20)))
    tried = candidate("tried")
    lane.note(tried, Attempt(reason=Reason.NO_FAILURE, seconds=200))
    assert lane.patience_seconds == math.inf
    lane.note(tried, Attempt(sample=tried.row, seconds=5))
    assert lane.patience_seconds == 30
    lane.note(tried, Attempt(sample=tried.row, seconds=70))
    assert lane.patience_seconds == 70
    lane.waiting.pop()
    assert lane.patience_seconds == math.inf


def test_a_lacking_language_gets_one_proof_at_a_time_however_dear():
    recipe = Recipe(Path("release.toml"), balance=Balance(min_languages=2))
    wants = Wants(recipe, [], [candidate("queued")], [], margin=0)
    cheap = Choice(lane_of(), candidate("cheap"))
    cheap.lane.note(candidate("tried"), Attempt(reason=Reason.NO_FAILURE, seconds=2))
    dear = Choice(lane_of(), candidate("dear", gold=["Cart.java"]))
    assert best_choice([cheap, dear], wants) == dear
    dear.lane.running = 1
    assert best_choice([cheap, dear], wants) == cheap


def test_what_mining_dropped_is_not_given_as_the_reason_while_proofs_are_to_come():
    lane = lane_of(candidate("untried"))
    lane.mined = Mined(source="git", dropped={Reason.BOT: 125})
    assert not lane.drops
    lane.waiting.clear()
    assert lane.drops == {Reason.BOT: 125}
