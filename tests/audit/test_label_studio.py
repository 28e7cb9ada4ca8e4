"""A real Label Studio, a real browser, and real accounts."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from curation.audit.verdicts import latest, read_log
from tests.support.label_studio import (
    PASSWORD,
    annotate,
    auditing,
    choose,
    free_port,
    grade,
    saving,
    sign_up,
    submit,
    tasks_of,
)
from tests.support.manual import AUDITING, arguments_of, commands, copy_starter
from tests.support.samples import read_rows, row, write_rows
from tests.support.studio import result_of

pytestmark = pytest.mark.full
MARKUP = "<script>alert(1)</script> Vec<T>"
GOLD = ["shop/basket.py", "shop/prices.py"]


@pytest.fixture
def audit(arb, server, repo, rows, tmp_path, monkeypatch):
    """One candidate with two gold files, and the commands for a project of this test's own."""
    monkeypatch.setenv("ARB_AUDIT_HOME", str(server.home))
    commit = repo.append("Markup", {"shop/prices.py": f"\n\ndef apply_label():\n    return '{MARKUP}'\n"})
    candidate = row("first", "trace2code", f"apply_label gave {MARKUP}", GOLD, commit=commit)
    write_rows(Path("c.jsonl"), [candidate])
    project = ("--project", tmp_path.name[-28:])

    def command(name):
        return lambda *flags, log="log.jsonl", code=0: arb(
            "audit",
            name,
            "c.jsonl",
            "--log",
            log,
            "--json",
            *(() if name == "status" else project),
            *flags,
            code=code,
        )

    def state(log="log.jsonl"):
        counts = command("status")(log=log).json["tasks"]["trace2code"]
        return max(counts, key=counts.get)

    def frozen():
        arb("freeze", "v1", "c.jsonl", "--log", "log.jsonl")
        return read_rows(Path("benchmark/v1/samples.jsonl"))[0]

    return SimpleNamespace(
        push=command("push"),
        pull=command("pull"),
        state=state,
        frozen=frozen,
        candidate=candidate,
        project=project,
    )


def test_the_server_is_private_and_the_only_one_on_its_data(arb, server, audit):
    assert server.served.credentials.stat().st_mode & 0o077 == 0
    assert sign_up(f"{server.url}/user/signup/", "eve@example.org") is None
    saved = server.served.credentials.read_bytes()
    assert f"already running at {server.url}" in arb("audit", "serve", "--port", free_port(), code=2).err
    assert server.served.credentials.read_bytes() == saved


def said(log="log.jsonl"):
    return {
        each.auditor.partition("@")[0]: (each.verdict, each.notes) for each in latest(read_log(Path(log)))
    }


def row_of(server, pushed):
    [task] = tasks_of(server.ada, pushed["url"])
    return pushed["url"].replace("labeling=1", f"task={task['id']}")


def give(name, address, verdict, notes=""):
    with auditing(name, address) as page:
        page.wait_for_selector(".arb-slot .ant-radio-checked")
        choose(page, verdict)
        if notes:
            page.get_by_placeholder("Notes").press_sequentially(notes)
        submit(page)


def test_an_update_of_anothers_verdict_takes_nothing_from_it_though_nobody_pulled_before(server, audit):
    [pushed] = audit.push().json
    give("ada", pushed["url"], "leaked", "It names the file.")
    give("bob", row_of(server, pushed), "valid")
    [task] = tasks_of(server.bob, pushed["url"])
    annotate(server.bob, task, "valid", ["gold", "gold"])
    audit.pull()
    assert said() == {"ada": ("leaked", "It names the file."), "bob": ("valid", "")}
    assert audit.state() == "disputed"


def test_restoring_ones_verdict_takes_neither_anothers_rejection_nor_their_note(server, audit):
    [pushed] = audit.push().json
    give("ada", pushed["url"], "valid")
    give("bob", row_of(server, pushed), "leaked", "It names the file.")
    [task] = tasks_of(server.ada, pushed["url"])
    bobs = max(each["id"] for each in server.ada.get(f"/api/tasks/{task['id']}/annotations/").json())
    restored = {"result": result_of("valid", ["gold", "gold"], notes="It names the file.")}
    server.ada.patch(f"/api/annotations/{bobs}/", json=restored).raise_for_status()
    audit.pull()
    assert said() == {"ada": ("valid", ""), "bob": ("leaked", "It names the file.")}
    assert audit.state() == "disputed"


def test_nobody_else_can_delete_a_verdict(server, audit):
    [pushed] = audit.push().json
    [task] = tasks_of(server.ada, pushed["url"])
    annotation, project = annotate(server.ada, task, "leaked")["id"], pushed["url"].split("/")[-2]
    everything = {"selectedItems": {"all": True, "excluded": []}}
    answers = [
        *(
            server.bob.delete(f"/api/{what}/")
            for what in (
                f"annotations/{annotation}",
                f"tasks/{task['id']}",
                f"projects/{project}/tasks",
                f"projects/{project}",
            )
        ),
        server.bob.post(f"/api/annotations/{annotation}/convert-to-draft"),
        *(
            server.bob.post("/api/dm/actions", params={"id": action, "project": project}, json=everything)
            for action in ("delete_tasks", "delete_tasks_annotations")
        ),
    ]
    assert {answer.status_code for answer in answers} == {403}
    audit.pull()
    assert said() == {"ada": ("leaked", "")}


def test_a_curator_mends_a_typo_and_there_is_no_dispute(server, audit):
    [pushed] = audit.push().json
    with auditing("ada", pushed["url"]) as page:
        page.wait_for_selector(".arb-slot .ant-radio-checked")
        choose(page, "valid")
        page.get_by_placeholder("More gold").fill("shop/shiping.py")
        submit(page)
    assert "the nearest that could be gold is shop/shipping.py" in audit.pull(code=1).err
    assert audit.state() == "pending"
    with auditing("cy", row_of(server, pushed)) as page:
        page.wait_for_function("document.querySelector('[name=more_gold]').value === 'shop/shiping.py'")
        page.get_by_placeholder("More gold").fill("shop/shipping.py")
        submit(page)
    audit.pull()
    assert audit.frozen()["gold"]["root_cause_files"] == [*GOLD, "shop/shipping.py"]


def test_typing_alone_can_be_saved_and_outlasts_a_reload(server, audit):
    [pushed] = audit.push().json
    give("ada", pushed["url"], "noisy")
    with auditing("ada", row_of(server, pushed)) as page:
        with page.expect_response(
            lambda answer: "draft" in answer.url and "second look" in (answer.request.post_data or "")
        ):
            page.get_by_placeholder("Notes").press_sequentially("On a second look")
        page.reload()
        page.wait_for_function("document.querySelector('[name=notes]')?.value === 'On a second look'")
        submit(page)
    audit.pull()
    assert said() == {"ada": ("noisy", "On a second look")}


def test_an_adjudicator_sees_both_verdicts(server, audit):
    [pushed] = audit.push("--overlap", 2).json
    with auditing("ada", pushed["url"]) as page:
        assert MARKUP in page.inner_text(".arb-left")
        assert f"    return '{MARKUP}'" in page.inner_text(".arb-right")
        choose(page, "valid")
        page.get_by_placeholder("Notes").fill("Fine by me.")
        with saving(page):
            page.keyboard.press("Control+Enter")
    give("bob", pushed["url"], "too_easy")
    audit.pull()
    assert said() == {"ada": ("valid", "Fine by me."), "bob": ("too_easy", "")}

    with auditing("cy", audit.push("--disputed").json[0]["url"]) as page:
        boxes = [each.bounding_box() for each in page.locator(".arb-warning, .arb form textarea").all()]
        assert len(boxes) == 4
        assert all(box["y"] + box["height"] < 700 for box in boxes)
        grade(page, "shop/basket.py", "hard_negative")
        page.get_by_placeholder("More gold").fill("shop/shipping.py")
        choose(page, "valid")
        submit(page)
    audit.pull()
    frozen = audit.frozen()
    assert frozen["gold"]["root_cause_files"] == ["shop/prices.py", "shop/shipping.py"]
    assert frozen["gold"]["hard_negative_files"] == ["shop/basket.py"]
    assert frozen["audit"]["auditors"] == [{"name": "cy", "kind": "human"}]


def test_a_blind_audit_freezes_only_what_was_chosen(audit):
    [pushed] = audit.push("--blind", "--overlap", 2).json
    for name in ("ada", "bob"):
        with auditing(name, pushed["url"]) as page:
            assert page.locator(".ant-radio-checked").count() == 0
            choose(page, "valid")
            page.locator('button[name="submit"]').click()
            page.locator(".ant-modal", has_text="Grade the files first").get_by_role("button").click()
            grade(page, "shop/prices.py", "gold")
            submit(page)
    audit.pull()
    assert audit.frozen()["gold"]["root_cause_files"] == ["shop/prices.py"]


def test_stray_keys_grade_nothing_and_a_changed_grade_counts(audit):
    [pushed] = audit.push().json
    assert "cannot become blind" in audit.push("--blind", code=2).err
    with auditing("ada", pushed["url"]) as page:
        page.wait_for_selector(".arb-slot .ant-radio-checked")
        checked = page.locator(".arb-slot .ant-radio-wrapper-checked")
        before = checked.all_inner_texts()
        page.keyboard.type("looks ok, qwetasdfgzxcvbyipjnm 890")
        assert checked.all_inner_texts() == before
        # A grade can be changed but not cleared, so the page always shows what will be frozen.
        grade(page, "shop/basket.py", "gold")
        assert checked.all_inner_texts() == before
        grade(page, "shop/basket.py", "irrelevant")
        choose(page, "valid")
        submit(page)
    audit.pull()
    assert audit.frozen()["gold"]["root_cause_files"] == ["shop/prices.py"]


def test_a_higher_overlap_asks_again_and_a_deleted_verdict_is_withdrawn(arb, server, audit):
    [pushed] = audit.push().json
    [task] = tasks_of(server.ada, pushed["url"])
    annotate(server.ada, task, "valid", ["gold", "gold"])
    annotate(server.cy, task, "valid", was_cancelled=True)
    assert audit.pull().json["skips"] == 1
    assert audit.state() == "accepted"

    audit.push("--overlap", 2)
    audit.pull(log="fresh.jsonl")
    assert audit.state() == audit.state("fresh.jsonl") == "pending"
    with auditing("bob", pushed["url"]) as page:
        page.wait_for_selector(".arb-slot .ant-radio-checked")
        choose(page, "valid")
        submit(page)
    audit.pull("--kind", "model", "--auditor", "bob@example.org")
    assert audit.state() == "accepted"

    last = read_rows(Path("log.jsonl"))[-1]
    assert (last["auditor"], last["auditor_kind"]) == ("bob@example.org", "model")
    server.bob.delete(f"/api/annotations/{last['annotation'].partition('/')[2]}/").raise_for_status()
    assert audit.pull().json["withdrawn"] == 1
    assert "unaudited (1)" in arb("freeze", "v1", "c.jsonl", "--log", "log.jsonl", code=1).err
    annotate(server.bob, task, "splendid")
    assert "['splendid'], which the config does not offer" in audit.pull(code=1).err


def test_the_page_of_a_changed_candidate_leaves_the_queue(server, audit):
    [pushed] = audit.push("--overlap", 2).json
    annotate(server.ada, tasks_of(server.ada, pushed["url"])[0], "valid", ["gold"])
    audit.candidate["query"]["failure_excerpt"] = "apply_label is reworded"
    write_rows(Path("c.jsonl"), [audit.candidate])
    assert audit.push().json[0]["outdated"] == 1
    assert "1 verdicts do not count" in audit.pull().err
    offered = server.bob.get(f"/api/projects/{pushed['url'].split('/')[-2]}/next").raise_for_status().json()
    assert "is reworded" in offered["data"]["query"]


def test_a_push_that_is_killed_and_run_again_loses_and_doubles_nothing(server, audit):
    write_rows(Path("c.jsonl"), [audit.candidate | {"id": f"copy{number}"} for number in range(450)])
    pushing = subprocess.Popen(
        [sys.executable, "-m", "curation", "audit", "push", "c.jsonl", *audit.project, "-j1"]
    )
    landed = 0
    while not landed and pushing.poll() is None:
        found = server.ada.get("/api/projects", params={"title": audit.project[1]}).json()["results"]
        landed = sum(project["task_number"] for project in found)
    pushing.kill()
    assert pushing.wait() == -signal.SIGKILL
    [pushed] = audit.push().json
    assert 0 < pushed["added"] < 450
    ids = [task["data"]["sample_id"] for task in tasks_of(server.ada, pushed["url"])]
    assert sorted(ids) == sorted(f"copy{number}" for number in range(450))


def test_a_teams_own_server_takes_a_personal_token(server, audit, tmp_path, monkeypatch):
    # A copy of the database spares this server the minutes of a first start.
    shutil.copytree(server.home / "data", tmp_path / "theirs")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    quiet = {
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
    }
    theirs = subprocess.Popen(
        [
            server.served.process.args[0],
            "start",
            "--no-browser",
            "--internal-host",
            "127.0.0.1",
            "--port",
            str(port),
        ],
        env=os.environ | quiet | {"LABEL_STUDIO_BASE_DATA_DIR": str(tmp_path / "theirs")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        client = httpx2.Client(base_url=url, timeout=120, trust_env=False)
        while "csrftoken" not in client.cookies and theirs.poll() is None:
            time.sleep(0.5)
            with suppress(httpx2.RequestError):
                client.get("/user/login/")
        form = {
            "email": "cy@example.org",
            "password": PASSWORD,
            "csrfmiddlewaretoken": client.cookies["csrftoken"],
        }
        client.post("/user/login/", data=form)
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        monkeypatch.setenv("LABEL_STUDIO_URL", url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "0" * 40)
        assert "refuses the token" in audit.push(code=1).err
        monkeypatch.setenv(
            "LABEL_STUDIO_API_KEY", client.post("/api/token/").raise_for_status().json()["token"]
        )
        pushing = audit.push()
        assert "anyone can overwrite" in pushing.err
        [pushed] = pushing.json
        annotate(client, tasks_of(client, pushed["url"])[0], "valid", ["gold", "gold"])
        audit.pull()
        assert audit.state() == "accepted"
    finally:
        theirs.kill()
        theirs.wait()
    assert "cannot reach Label Studio" in audit.pull(code=1).err


def test_the_manuals_commands_succeed(arb, server, audit):
    copy_starter()
    write_rows(Path("work/proven.jsonl"), [audit.candidate])
    for line in commands(AUDITING):
        # The server of these tests is running on the same data, which `serve` must notice.
        arb(*arguments_of(line), code=2 if line == "arb audit serve" else 0)
