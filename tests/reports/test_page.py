import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.browser import browser_page
from tests.support.samples import write_rows

MARKUP = "</pre><img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script> Vec<T>"


def run_of(rows, finds, seconds):
    """It finds the gold of some samples, and names the README for the others."""
    return [
        {
            "sample_id": each["id"],
            "ranked_files": next(iter(each["gold"].values())) if each["id"] in finds else ["README.md"],
            "latency_seconds": seconds,
        }
        for each in rows
    ]


@pytest.fixture
def report(arb, rows):
    """`exact` finds everything, and `quick` half of it."""

    def build():
        rows[0]["query"]["pr_body"] = MARKUP
        write_rows(Path("benchmark/v1/samples.jsonl"), rows)
        exact = run_of(rows, [each["id"] for each in rows], 1)
        for name, run in (("exact", exact), ("quick", run_of(rows, ["ship", "cents"], 0.9))):
            arb("add-run", "v1", write_rows(Path(f"{name}.jsonl"), run), "-j", 1)
        return Path("reports/v1/index.html").absolute()

    return build


@contextmanager
def opened(path, address=""):
    with browser_page() as page:
        trouble = []
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or trouble.append(request.url)
        )
        page.on("pageerror", trouble.append)
        page.goto(path.as_uri() + address)
        yield page
        assert trouble == []


def test_the_card_makes_no_pick_on_too_few_samples_and_shows_failures(arb, report, rows):
    page = report()
    run = run_of(rows, ["ship"], 1)
    arb(
        "add-run",
        "v1",
        write_rows(Path("shaky.jsonl"), [*run[:2], {"sample_id": "cents", "status": "died"}]),
        "-j",
        1,
    )
    card = page.read_text().split('id="pick"')[1].split("</article>")[0]
    assert all(
        words in card for words in ("No pick", "too few samples", "It failed on 1 of 4", "lacks 1 of 4")
    )


def test_an_exact_tie_is_not_called_a_lead(arb, report, rows):
    page = report()
    arb(
        "add-run",
        "v1",
        write_rows(Path("same.jsonl"), run_of(rows, [each["id"] for each in rows], 1)),
        "-j",
        1,
    )
    assert "exact and same share the highest score, 1.00." in page.read_text()


def test_score_tells_a_path_that_the_corpus_leaves_out_from_one_that_does_not_exist(arb, rows):
    run = [{"sample_id": "ship", "ranked_files": ["shop/__init__.py", "shop/nowhere.py"]}]
    samples = write_rows(Path("s.jsonl"), rows[:1])
    printed = arb(
        "score", write_rows(Path("run.jsonl"), run), "--derived", samples, "--out", "a_summary.json"
    ).out
    assert "shop/nowhere.py" in printed
    assert json.loads(Path("a_details.jsonl").read_text())["paths_left_out"] == ["shop/__init__.py"]


@pytest.mark.full
def test_filters_links_and_back_work_offline_and_markup_stays_text(report):
    path = report()
    with opened(path) as page:
        page.select_option('[name="missed"]', "quick")
        assert page.inner_text("#shown") == "2 of 4"
        page.click("#list a >> nth=0")
        page.wait_for_selector("#sample h2")
        assert "README.md" in page.locator("#sample .card", has_text="quick").inner_text()
        page.go_back()
        page.wait_for_selector("#shown")
        assert (page.input_value('[name="missed"]'), page.inner_text("#shown")) == ("quick", "2 of 4")

        page.select_option('[name="missed"]', "")
        page.select_option('[name="a"]', "exact")
        page.select_option('[name="b"]', "quick")
        page.select_option('[name="task"]', "code2test")
        assert page.inner_text("#shown") == "0 of 4"
        page.select_option('[name="task"]', "trace2code")
        assert page.inner_text("#shown") == "2 of 4"

        page.click('.tabs a[data-board="trace2code"]')
        page.wait_for_selector('.board[data-board="trace2code"]')
        assert page.locator(".board:visible").count() == 1
        page.fill("#filter", "vec<t>")
        assert page.inner_text("#shown") == "0 of 4"
        page.goto(path.as_uri() + "#samples")
        page.fill("#filter", "vec<t>")
        assert page.inner_text("#shown") == "1 of 4"

        for width in (390, 1300):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width

    with opened(path, "#sample-ship") as page:
        assert MARKUP in page.inner_text("#sample")
        assert (page.title(), page.locator("img").count()) == ("Agent Retrieval Bench v1", 0)


@pytest.mark.full
def test_the_page_keeps_the_readers_place_and_lists_failures(arb, report, rows):
    path = report()
    run = [
        {"sample_id": "ship", "ranked_files": []},
        {"sample_id": "cents", "status": "died"},
        {"sample_id": "customs", "ranked_files": ["shop/only_ranked.py"]},
    ]
    arb("add-run", "v1", write_rows(Path("shaky.jsonl"), run), "-j", 1)
    with opened(path, "#answer") as page:
        page.select_option('[name="failed"]', "shaky")
        page.click('.tabs a[data-board="trace2code"]')
        page.wait_for_selector('.board[data-board="trace2code"]')
        assert page.inner_text("#shown") == "1 of 4"

        page.focus("#list a")
        page.keyboard.press("Enter")
        page.wait_for_selector("#sample h2")
        page.go_back()
        page.wait_for_selector("#shown")
        assert page.evaluate("document.activeElement.dataset.sample") == "cents"
        page.click("nav a >> nth=0")
        page.wait_for_function("scrollY < 200")

        page.select_option('[name="failed"]', "")
        page.fill("#filter", "only_ranked")
        assert page.inner_text("#shown") == "1 of 4"

        page.set_viewport_size({"width": 390, "height": 800})
        cells = page.locator('.board[data-board="trace2code"] tbody :is(th, td, .note)').all()
        assert all(
            0 <= box["x"] <= 390 - box["width"]
            for box in (cell.bounding_box() for cell in cells)
            if box["width"]
        )

    with opened(path, "#sample-ship") as page:
        assert page.locator("#sample .card", has_text="shaky").inner_text().split("\n")[1] == "named no file"
    with opened(path, "#sample-nowhere") as page:
        assert page.inner_text("#unknown") == "This report has no sample nowhere."
