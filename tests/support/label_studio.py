"""What auditors do in a real Label Studio, through its API and in a browser."""

import socket
from contextlib import contextmanager

import httpx2

from tests.support.browser import browser_page, log_in
from tests.support.studio import result_of

PASSWORD = "a long password"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def sign_up(address, email):
    """A client with a session of the new user's, or None where the server refuses."""
    client = httpx2.Client(base_url=address.partition("/user/")[0], timeout=120, trust_env=False)
    client.get(address)
    form = {"email": email, "password": PASSWORD, "csrfmiddlewaretoken": client.cookies.get("csrftoken", "")}
    if not client.post(address, data=form).is_redirect:
        return None
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    return client


def annotate(client, task, verdict, grades=(), **more):
    answer = {"result": result_of(verdict, grades)} | more
    return client.post(f"/api/tasks/{task['id']}/annotations/", json=answer).raise_for_status().json()


def tasks_of(client, queue_url):
    query = {"project": queue_url.split("/")[-2], "page_size": 1000}
    return sorted(
        client.get("/api/tasks", params=query).raise_for_status().json()["tasks"], key=lambda task: task["id"]
    )


@contextmanager
def auditing(name, address):
    """A laptop's browser, logged in as the auditor, on a sample's page."""
    with browser_page() as page:
        page.set_viewport_size({"width": 1366, "height": 768})
        log_in(page, address.partition("/projects/")[0], f"{name}@example.org", PASSWORD)
        page.goto(address)
        page.wait_for_selector(".arb-slot")
        yield page


def grade(page, path, name):
    page.locator(".arb-slot", has=page.get_by_text(path, exact=True)).locator("label", has_text=name).click()


def choose(page, verdict):
    page.locator(".arb-left").locator("label", has_text=verdict).click()


@contextmanager
def saving(page):
    """Wait until the server has the annotation that the block submits."""
    with page.expect_response(
        lambda answer: (
            "/annotations" in answer.url and "draft" not in answer.url and answer.request.method != "GET"
        )
    ):
        yield


def submit(page):
    with saving(page):
        page.locator('button[name="submit"]').click()
