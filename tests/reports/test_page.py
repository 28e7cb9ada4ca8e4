import pytest

from tests.support.browser import browser_page
from tests.support.samples import write_rows

MARKUP = "</pre><img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script> Vec<T>"


@pytest.mark.full
def test_the_report_works_offline_and_markup_stays_text(arb, workspace, rows):
    rows[0]["query"]["pr_body"] = MARKUP
    write_rows(workspace / "benchmark/v1/samples.jsonl", rows)
    arb("release", "v1", "--root", workspace)
    with browser_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((workspace / "reports/v1/index.html").as_uri())
        assert all(name in page.inner_text(".board") for name in ("bm25", "churn (control)", "95% interval"))
        page.fill("#filter", "vec<t>")
        assert page.inner_text("#shown") == "1 of 4"
        page.click("#sample-ship summary")
        assert MARKUP in page.inner_text("#sample-ship")
        assert page.title() == "Agent Retrieval Bench v1"
        assert page.locator("img").count() == 0
        assert len(requests) == 1
