"""The log says what each auditor chose, however pushes, pulls and edits follow one another."""

import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curation.audit.decisions import State, decide
from curation.audit.evidence import AuditEvidence, Slot
from curation.audit.pages import read_answers
from curation.audit.pulling import KindChoice, pull
from curation.audit.pushing import PushOptions, push
from curation.audit.terms import AuditorKind, Grade
from curation.audit.verdicts import judged_digest, latest, read_log
from curation.core.errors import UsageError
from curation.samples.sample import Sample
from tests.support.samples import read_rows, row, write_rows
from tests.support.studio import MemoryStudio, result_of

LOG = Path("log.jsonl")
SAMPLES = [Sample(row(id, gold=["a.py", "b.py"])) for id in ("one", "two")]
BOTH = result_of("valid", ["gold", "gold"])
RESULTS = [
    BOTH,
    BOTH,
    result_of("valid", ["gold"]),
    result_of("valid"),
    result_of("noisy"),
    result_of("leaked", more_gold="a.py b.py"),
    result_of("valid", ["gold", "gold"], more_gold="typo.py"),
    result_of("splendid"),
]


def gather_evidence(samples, named):
    return (
        AuditEvidence(sample, [Slot(path, Grade.GOLD, []) for path in ("a.py", "b.py")]) for sample in samples
    )


def any_gold(sample, paths):
    if "typo.py" in paths:
        raise ValueError("typo.py is not in the snapshot")


def outcome(log, samples=SAMPLES):
    decisions = decide(samples, read_log(log))
    return [(each.state, each.gold if each.state is State.ACCEPTED else None) for each in decisions]


@pytest.fixture
def studio():
    server = MemoryStudio()
    push(server, SAMPLES, gather_evidence, PushOptions())
    server.first = next(iter(server.stored.values()))
    server.pull = lambda **kinds: pull(server, SAMPLES, LOG, KindChoice(**kinds), any_gold)
    return server


STEPS = st.lists(st.sampled_from("submit submit update update delete push pull".split()), max_size=25)


def act(studio, log, step, chance):
    """One action by one of three people. Returns where they chose what, if they did."""
    page = chance.choice(list(studio.stored.values()))
    auditor, result = chance.choice("abc"), chance.choice(RESULTS)
    position = chance.randrange(len(page.annotations)) if page.annotations else None
    key = (page.sample_id, auditor, "dispute" in page.data)
    if step == "submit" and all(each.created_by != auditor for each in page.annotations):
        studio.submit(page, auditor, result)
        return {key: result}
    if step == "update" and page.annotations:
        studio.update(page, position, auditor, result)
        return {key: result}
    if step == "delete" and page.annotations and studio.delete(page, position, auditor):
        return {key: None}
    if step == "push":
        options = PushOptions(log=log, overlap=chance.choice([None, 1, 2]), disputes=chance.random() < 0.4)
        push(studio, SAMPLES, gather_evidence, options)
    if step == "pull":
        pull(studio, SAMPLES, log, KindChoice(), any_gold)
    return {}


def choices_in(log):
    return {(each.sample_id, each.auditor, each.adjudicates): said(each) for each in latest(read_log(log))}


def said(verdict):
    return verdict.verdict, sorted(verdict.grades) if verdict.verdict == "valid" else None


def counted(chosen):
    """What the choices that can count say."""
    answers = {key: read_answers(["a.py", "b.py"], result) for key, result in chosen.items() if result}
    return {
        key: said(each)
        for key, each in answers.items()
        if not each.fault and (each.verdict != "valid" or (each.grades and "typo.py" not in each.grades))
    }


@settings(max_examples=150)
@given(st.randoms(use_true_random=False), STEPS)
def test_each_persons_last_choice_is_in_the_log_whenever_the_pulls_happen(chance, steps):
    with TemporaryDirectory() as folder:
        running, fresh = Path(folder, "running.jsonl"), Path(folder, "fresh.jsonl")
        studio = MemoryStudio()
        push(studio, SAMPLES, gather_evidence, PushOptions())
        chosen = {}
        for step in [*steps, "pull"]:
            chosen |= act(studio, running, step, chance)
        pull(studio, SAMPLES, fresh, KindChoice(), any_gold)
        assert choices_in(running) == choices_in(fresh) == counted(chosen)
        assert outcome(running) == outcome(fresh)
        assert pull(studio, SAMPLES, running, KindChoice(), any_gold).logged == []
        # Git merges lines in any order.
        lines = running.read_text().splitlines(keepends=True)
        running.write_text("".join(random.Random(0).sample(lines, len(lines))))
        assert outcome(running) == outcome(fresh)


@settings(max_examples=100)
@given(st.randoms(use_true_random=False), STEPS)
def test_on_an_unguarded_server_nobody_removes_a_choice_that_was_pulled(chance, steps):
    with TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        studio = MemoryStudio(is_guarded=False)
        push(studio, SAMPLES, gather_evidence, PushOptions())
        chosen = {}
        for step in steps:
            chosen |= {key: result for key, result in act(studio, log, step, chance).items() if result}
            pull(studio, SAMPLES, log, KindChoice(), any_gold)
            assert choices_in(log) == counted(chosen)


LEAKED = result_of("leaked", notes="It names a.py.")


@pytest.mark.parametrize("pulls_between", [True, False])
def test_on_an_unguarded_server_an_overwritten_verdict_keeps_its_sample_disputed(arb, studio, pulls_between):
    studio.is_guarded = False
    studio.submit(studio.first, "ada", LEAKED)
    if pulls_between:
        studio.pull()
    studio.update(studio.first, 0, "bob", BOTH)
    studio.submit(studio.first, "bob", BOTH)
    studio.pull()
    assert outcome(LOG)[0] == (State.DISPUTED, None)
    candidates = write_rows(Path("c.jsonl"), [sample.row for sample in SAMPLES])
    told = arb("audit", "status", candidates, "--log", LOG, "--json").json["disputed"]["one"]
    assert ("ada: leaked" in told, "the verdict of ada was overwritten" in told) == (pulls_between, True)


def test_on_an_unguarded_server_restoring_a_verdict_takes_neither_anothers_rejection_nor_their_note(studio):
    studio.is_guarded = False
    studio.submit(studio.first, "ada", BOTH)
    studio.update(studio.first, 0, "bob", LEAKED)
    studio.pull()
    studio.update(studio.first, 0, "ada", result_of("valid", ["gold", "gold"], notes="It names a.py."))
    studio.pull()
    assert outcome(LOG)[0] == (State.DISPUTED, None)
    assert {each.auditor: each.notes for each in latest(read_log(LOG))} == {
        "ada": "",
        "bob": "It names a.py.",
    }


@pytest.mark.parametrize("is_guarded", [True, False])
def test_mending_a_refused_verdict_makes_no_dispute(studio, is_guarded):
    studio.is_guarded = is_guarded
    studio.submit(studio.first, "ada", result_of("valid", ["gold"], more_gold="typo.py"))
    assert studio.pull().rejected == ["sample one, by ada: typo.py is not in the snapshot"]
    assert outcome(LOG)[0] == (State.PENDING, None)
    studio.update(studio.first, 0, "curator", result_of("valid", ["gold"], more_gold="c.py"))
    assert studio.pull().rejected == []
    assert outcome(LOG)[0] == (State.ACCEPTED, ["a.py", "c.py"])


def test_a_dispute_that_has_ended_or_changed_leaves_the_adjudicators_queue(studio):
    def queue():
        return [page.data["evidence"] for page in studio.stored.values() if "dispute" in page.data]

    studio.submit(studio.first, "ada", BOTH)
    studio.submit(studio.first, "bob", LEAKED)
    for result, shown in ((LEAKED, "leaked"), (result_of("noisy"), "noisy")):
        studio.update(studio.first, 1, "bob", result)
        studio.pull()
        push(studio, SAMPLES, gather_evidence, PushOptions(log=LOG, disputes=True))
        assert [f"<b>{shown}</b>" in evidence for evidence in queue()] == [True]
    studio.update(studio.first, 1, "bob", BOTH)
    studio.pull()
    assert queue() == []


def test_only_chosen_files_are_gold_and_valid_with_none_is_no_acceptance(studio):
    first, second = studio.stored.values()
    studio.submit(first, "ada", result_of("valid", [None, "gold"], more_gold="src/c.py\n./d.py"))
    studio.submit(second, "ada", result_of("valid"))
    assert studio.pull().rejected == ["sample two, by ada: it says valid, but grades no file"]
    assert outcome(LOG) == [(State.ACCEPTED, ["b.py", "d.py", "src/c.py"]), (State.PENDING, None)]


def test_raising_the_overlap_asks_again_at_once(studio):
    studio.submit(studio.first, "ada", BOTH)
    studio.pull()
    [pushed] = push(studio, SAMPLES, gather_evidence, PushOptions(log=LOG, overlap=2))
    assert pushed.already_there == 2
    assert outcome(LOG)[0] == (State.PENDING, None)


def test_a_kind_can_be_corrected_for_one_account_and_then_stays(studio):
    for auditor in ("ada", "robot"):
        studio.submit(studio.first, auditor, BOTH)
    studio.pull()
    studio.pull(kind=AuditorKind.MODEL, auditors=["robot"])
    assert studio.pull().logged == []
    [decision, _] = decide(SAMPLES, read_log(LOG))
    assert [verdict.auditor_kind for verdict in decision.verdicts] == ["human", "model"]


def test_a_project_cannot_become_blind_and_a_blind_one_stays_so(studio):
    with pytest.raises(UsageError, match="cannot become blind"):
        push(studio, SAMPLES, gather_evidence, PushOptions(blind=True))
    blind = MemoryStudio()
    push(blind, SAMPLES[:1], gather_evidence, PushOptions(blind=True))
    push(blind, SAMPLES, gather_evidence, PushOptions())
    assert [page.is_prefilled for page in blind.stored.values()] == [False, False]


def test_the_old_pages_of_changed_candidates_leave_or_are_marked(studio):
    studio.submit(studio.first, "ada", BOTH)
    changed = [sample.updated(query={"pr_title": "Reworded"}) for sample in SAMPLES]
    [pushed] = push(studio, changed, gather_evidence, PushOptions())
    assert (pushed.added, pushed.outdated, len(studio.stored)) == (2, 2, 3)
    assert "does not count" in studio.stored[studio.first.id].data["evidence"]
    assert len(pull(studio, changed, LOG, KindChoice(), any_gold).outdated(changed)) == 1


def test_a_page_that_landed_twice_is_there_once(studio):
    project = studio.find_project(SAMPLES[0].task, disputes=False)
    studio.add_pages(project, [{"data": studio.first.data, "predictions": [1]}])
    double = studio.pages(project)[-1]
    studio.submit(double, "ada", BOTH)
    push(studio, SAMPLES, gather_evidence, PushOptions())
    assert [page.id for page in studio.pages(project) if page.sample_id == "one"] == [double.id]


def test_a_line_of_format_1_keeps_its_meaning_with_a_warning_until_it_is_pulled_again(arb, studio):
    studio.submit(studio.first, "ada", result_of("valid", [None, "gold"]))
    line = {
        "schema_version": 1,
        "sample_id": "one",
        "digest": judged_digest(SAMPLES[0]),
        "auditor": "ada",
        "auditor_kind": "human",
        "verdict": "valid",
        "time": studio.first.annotations[0].edited_at,
        "grades": {"b.py": "gold"},
    }
    LOG.write_text(json.dumps(line) + "\n")
    assert outcome(LOG)[0] == (State.ACCEPTED, ["a.py", "b.py"])
    candidates = write_rows(Path("c.jsonl"), [sample.row for sample in SAMPLES])
    assert "nobody chose that gold" in arb("audit", "status", candidates, "--log", LOG).err
    studio.pull()
    assert outcome(LOG)[0] == (State.ACCEPTED, ["b.py"])
    studio.first.annotations.clear()
    studio.pull()
    assert outcome(LOG)[0] == (State.PENDING, None)


def test_a_log_that_is_a_link_stays_one_and_keeps_its_mode(studio, tmp_path):
    shared = tmp_path / "team/verdicts.jsonl"
    shared.parent.mkdir()
    shared.touch()
    shared.chmod(0o664)
    LOG.symlink_to(shared)
    studio.submit(studio.first, "ada", BOTH)
    studio.pull()
    assert LOG.is_symlink()
    assert (len(read_rows(shared)), shared.stat().st_mode & 0o777) == (1, 0o664)


def test_status_works_before_the_first_pull(arb):
    candidates = write_rows(Path("c.jsonl"), [sample.row for sample in SAMPLES])
    assert (
        arb("audit", "status", candidates, "--log", LOG, "--json").json["tasks"]["code2test"]["pending"] == 2
    )


def test_a_verdict_that_anyone_may_have_deleted_still_counts_once_the_server_is_guarded(studio):
    studio.is_guarded = False
    studio.submit(studio.first, "ada", LEAKED)
    studio.pull()
    studio.delete(studio.first, 0, "bob")
    studio.pull()
    studio.is_guarded = True
    studio.pull()
    assert outcome(LOG)[0][0] is State.REJECTED
