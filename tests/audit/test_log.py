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
from curation.audit.pulling import KindChoice, pull
from curation.audit.pushing import PushOptions, push
from curation.audit.terms import AuditorKind, Grade
from curation.audit.verdicts import judged_digest, read_log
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
    result_of("splendid"),
]


def gather_evidence(samples):
    return (
        AuditEvidence(sample, [Slot(path, Grade.GOLD, [], ()) for path in ("a.py", "b.py")])
        for sample in samples
    )


def outcome(log, samples=SAMPLES):
    decisions = decide(samples, read_log(log))
    return [(each.state, each.gold if each.state is State.ACCEPTED else None) for each in decisions]


@pytest.fixture
def studio():
    server = MemoryStudio()
    push(server, SAMPLES, gather_evidence, PushOptions())
    server.first = next(iter(server.stored.values()))
    server.pull = lambda **kinds: pull(server, SAMPLES, LOG, KindChoice(**kinds))
    return server


@settings(max_examples=120)
@given(
    st.randoms(use_true_random=False),
    st.lists(st.sampled_from("submit submit update delete push pull".split()), max_size=25),
)
def test_a_running_log_decides_as_a_fresh_pull_does(chance, steps):
    with TemporaryDirectory() as folder:
        running, fresh = Path(folder, "running.jsonl"), Path(folder, "fresh.jsonl")
        studio = MemoryStudio()
        push(studio, SAMPLES, gather_evidence, PushOptions())
        for step in [*steps, "pull"]:
            page = chance.choice(list(studio.stored.values()))
            auditor, result = chance.choice("abc"), chance.choice(RESULTS)
            if step == "submit":
                studio.submit(page, auditor, result)
            elif step == "update" and page.annotations:
                studio.update(page, chance.randrange(len(page.annotations)), auditor, result)
            elif step == "delete" and page.annotations:
                page.annotations.pop(chance.randrange(len(page.annotations)))
            elif step == "push":
                options = PushOptions(
                    log=running, overlap=chance.choice([None, 1, 2]), disputes=chance.random() < 0.4
                )
                push(studio, SAMPLES, gather_evidence, options)
            elif step == "pull":
                pull(studio, SAMPLES, running, KindChoice())
        pull(studio, SAMPLES, fresh, KindChoice())
        assert outcome(running) == outcome(fresh)
        assert pull(studio, SAMPLES, running, KindChoice()).logged == []
        # Git merges lines in any order.
        lines = running.read_text().splitlines(keepends=True)
        running.write_text("".join(random.Random(0).sample(lines, len(lines))))
        assert outcome(running) == outcome(fresh)


def test_an_overwritten_verdict_stays_its_authors_and_the_sample_is_disputed(arb, studio):
    studio.submit(studio.first, "ada", result_of("valid", ["gold", "gold"], notes="Fine."))
    studio.pull()
    studio.update(studio.first, 0, "bob", result_of("too_easy", notes="Fine."))
    studio.pull()
    said = [(line["auditor"], line["verdict"], line["notes"]) for line in read_rows(LOG)]
    assert said == [("ada", "valid", "Fine."), ("bob", "too_easy", "")]
    candidates = write_rows(Path("c.jsonl"), [sample.row for sample in SAMPLES])
    status = arb("audit", "status", candidates, "--log", LOG, "--json").json
    assert status["disputed"] == {"one": "ada: valid (a.py, b.py); bob: too_easy, over the verdict of ada"}


def test_only_chosen_files_are_gold_and_valid_with_none_is_no_acceptance(studio):
    first, second = studio.stored.values()
    studio.submit(first, "ada", result_of("valid", [None, "gold"], more_gold="src/c.py\n./d.py"))
    studio.submit(second, "ada", result_of("valid"))
    studio.pull()
    assert outcome(LOG) == [(State.ACCEPTED, ["b.py", "d.py", "src/c.py"]), (State.REJECTED, None)]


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
    assert len(pull(studio, changed, LOG, KindChoice()).outdated(changed)) == 1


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
