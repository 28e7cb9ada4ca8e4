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

    def build(quick_seconds=0.9):
        rows[0]["query"]["pr_body"] = MARKUP
        write_rows(Path("benchmark/v1/samples.jsonl"), rows)
        exact = run_of(rows, [each["id"] for each in rows], 1)
        for name, run in (("exact", exact), ("quick", run_of(rows, ["ship", "cents"], quick_seconds))):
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


@pytest.mark.parametrize(
    ("quick_seconds", "reason"), [(0.9, "It scores highest"), (0.1, "exact scores higher")]
)
def test_a_less_accurate_tool_is_picked_only_if_it_is_much_faster(report, quick_seconds, reason):
    first_answer = report(quick_seconds).read_text().split("Compare all systems")[0]
    assert reason in first_answer
    assert "too few samples to tell" in first_answer


def test_an_exact_tie_is_not_called_a_lead(arb, report, rows):
    page = report()
    arb(
        "add-run",
        "v1",
        write_rows(Path("same.jsonl"), run_of(rows, [each["id"] for each in rows], 1)),
        "-j",
        1,
    )
    first_answer = page.read_text().split("Compare all systems")[0]
    assert "It has just the same score as" in first_answer
    assert "too few to tell whether" in first_answer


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
        assert page.inner_text("#shown") == "1 of 4"

        for width in (390, 1300):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width

    with opened(path, "#sample-ship") as page:
        assert MARKUP in page.inner_text("#sample")
        assert (page.title(), page.locator("img").count()) == ("Agent Retrieval Bench v1", 0)
