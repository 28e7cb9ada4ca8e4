"""A real Label Studio, a real browser."""

import json
import socket
from pathlib import Path

import httpx2
import pytest

from curation.audit.server import serving
from tests.support.browser import browser_page, log_in
from tests.support.samples import read_rows, row, write_rows

pytestmark = pytest.mark.full
MARKUP = "<script>alert(1)</script> Vec<T>"
PUSH = ("audit", "push", "c.jsonl", "--log", "log.jsonl", "--json")
PULL = ("audit", "pull", "c.jsonl", "--log", "log.jsonl", "--json")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def sign_up(address, email):
    """A client with a session of the new user's, or None where the server refuses."""
    client = httpx2.Client(base_url=address.partition("/user/")[0], timeout=120, trust_env=False)
    client.get(address)
    form = {
        "email": email,
        "password": "a long password",
        "csrfmiddlewaretoken": client.cookies.get("csrftoken", ""),
    }
    return client if client.post(address, data=form).is_redirect else None


def annotate(client, task, verdict, grades=(), **more):
    choices = {"verdict": verdict} | {f"grade_{n}": grade for n, grade in enumerate(grades)}
    result = [
        {"from_name": name, "to_name": "query", "type": "choices", "value": {"choices": [v]}}
        for name, v in choices.items()
    ]
    headers = {"X-CSRFToken": client.cookies["csrftoken"]}
    return (
        client.post(f"/api/tasks/{task['id']}/annotations/", json={"result": result} | more, headers=headers)
        .raise_for_status()
        .json()
    )


def tasks_of(client, url):
    return client.get("/api/tasks", params={"project": url.split("/")[-2]}).raise_for_status().json()["tasks"]


def test_two_auditors_disagree_a_third_decides_and_the_corrected_gold_is_frozen(
    arb, repo, rows, monkeypatch, tmp_path
):
    monkeypatch.setenv("ARB_AUDIT_HOME", str(tmp_path / "studio"))
    commit = repo.append("Markup", {"shop/prices.py": f"\n\ndef apply_label():\n    return '{MARKUP}'\n"})
    first = row("first", "trace2code", f"apply_label gave {MARKUP}", ["shop/prices.py"], commit=commit)
    write_rows(
        Path("c.jsonl"),
        [first, rows[3] | {"base_commit": commit, "candidate_corpus": first["candidate_corpus"]}],
    )
    with serving(free_port()) as served:
        url = served.access.url
        login = json.loads(served.credentials.read_text())
        assert served.credentials.stat().st_mode & 0o077 == 0
        assert sign_up(f"{url}/user/signup/", "eve@example.org") is None
        pushes = [arb(*PUSH, "--overlap", 2).json[0] for _ in range(2)]
        assert [(push["added"], push["already_there"]) for push in pushes] == [(2, 0), (0, 2)]
        with browser_page() as page:
            log_in(page, url, login["email"], login["password"])
            page.goto(pushes[0]["url"])
            page.wait_for_selector(".arb-slot .ant-radio-checked")
            assert page.locator(".ant-radio-checked").count() == 7
            assert MARKUP in page.inner_text(".arb-left")
            assert f"     return '{MARKUP}'" in page.locator(".arb-slot pre").first.inner_text()
            page.locator(".arb-slot").nth(1).locator("label", has_text="gold").click()
            page.locator(".arb-slot").nth(2).locator("label", has_text="hard_negative").click()
            page.locator(".arb-left").locator("label", has_text="valid").click()
            with page.expect_response(lambda response: "/annotations" in response.url):
                page.get_by_role("button", name="submit").first.click()
        bob = sign_up(served.invitation, "bob@example.org")
        cy = sign_up(served.invitation, "cy@example.org")
        disputed, skipped = sorted(tasks_of(bob, pushes[0]["url"]), key=lambda task: task["id"])
        annotate(bob, disputed, "noisy")
        annotate(bob, skipped, "valid", was_cancelled=True)
        assert arb(*PULL).json == {"on_server": 2, "added": 2, "skips": 1, "rejected": 0}
        assert "disputed (1)" in arb("freeze", "v1", "c.jsonl", "--log", "log.jsonl", code=1).err
        clicked = read_rows(Path("log.jsonl"))[0]["grades"]
        [task] = tasks_of(cy, arb(*PUSH, "--disputed").json[0]["url"])
        annotate(cy, task, "valid", [clicked[path] for path in task["data"]["paths"]])
        annotate(cy, skipped, "splendid")
        refused = arb(*PULL, code=1)
        assert refused.json["added"] == 1
        assert "['splendid'], which the config does not offer" in refused.err
        log = Path("log.jsonl").read_bytes()
        with monkeypatch.context() as team:
            team.setenv("LABEL_STUDIO_URL", url)
            team.setenv("LABEL_STUDIO_API_KEY", "0" * 40)
            assert "refuses the token" in arb(*PULL, code=1).err
            personal = cy.post(
                "/api/token/", headers={"X-CSRFToken": cy.cookies["csrftoken"]}
            ).raise_for_status()
            team.setenv("LABEL_STUDIO_API_KEY", personal.json()["token"])
            assert arb(*PULL, code=1).json["on_server"] == 3
    assert "cannot reach Label Studio" in arb(*PULL, code=1).err
    assert Path("log.jsonl").read_bytes() == log
    arb("freeze", "v1", "c.jsonl", "--log", "log.jsonl")
    [frozen] = read_rows(Path("benchmark/v1/samples.jsonl"))
    paths = disputed["data"]["paths"]
    assert frozen["gold"]["root_cause_files"] == sorted(paths[:2])
    assert frozen["gold"]["hard_negative_files"] == [paths[2]]
    assert frozen["audit"]["auditors"] == [{"name": "cy", "kind": "human"}]
