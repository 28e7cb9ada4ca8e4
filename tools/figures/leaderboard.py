"""One default draft of nine repositories that nothing was fitted on, with ripgrep as a tool."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from tools.pins import PROJECT, pinned
from tools.running import arb, json_of, rows_of
from tools.tables import table

REPOS = [
    *("scrapy/scrapy", "Textualize/rich", "caddyserver/caddy", "hyperium/hyper", "fastify/fastify"),
    *("jhy/jsoup", "redis/redis", "fluent/fluentd", "pinterest/ktlint"),
]
TASKS = ("code2test", "edit2ripple", "issue2code")
# Written anew each time, so that git shows which samples a change of the code has changed.
IDS = Path(__file__).with_name("leaderboard_ids.txt")
IN_THE_README = {
    "hybrid": "`hybrid`, arb's own search, which needs no model",
    "ripgrep": "ripgrep, run once for each keyword",
    "lexical": "`lexical`, word overlap",
    "bm25": "`bm25`",
    "aider-style-repomap": "`repomap`, a map like Aider's, which tables call `aider-style-repomap`",
}
NEVER_READ_THE_QUERY = ("fitted", "churn", "size", "random")


def photograph(report):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 1200, "height": 900})
        page.goto(report.as_uri())
        page.screenshot(path=PROJECT / "docs/report.png")


def headline(systems, overall):
    hard = {each["label"]: each["hard_MRR"]["overall"] for each in systems}
    guess = max(mrr for label, mrr in hard.items() if label.startswith(NEVER_READ_THE_QUERY))
    rows = [(IN_THE_README[label], f"{mrr:.2f}") for label, mrr in hard.items() if label in IN_THE_README]
    rows.append(("the best guess that never reads the query", f"{guess:.2f}"))
    return table(["System", f"MRR on {overall['shortcuts']['hard']} hard samples"], rows)


def measure(folder):
    reports = folder / "reports/draft"
    if not (folder / "releases/draft/arb_draft.tar.zst").exists():
        arb("draft", *pinned(*REPOS), "--tool", "ripgrep", cwd=folder)
    IDS.write_text(
        "".join(sorted(f"{row['id']}\n" for row in rows_of(folder / "benchmark/draft/samples.jsonl")))
    )
    photograph(reports / "index.html")
    health = json_of(reports / "health.json")
    overall = health["tasks"]["overall"]
    systems = sorted(health["systems"], key=lambda each: -each["hard_MRR"]["overall"])
    header = [f"All ({overall['samples']})", f"Hard ({overall['shortcuts']['hard']})"]
    header += [f"Hard {task} ({health['tasks'][task]['shortcuts']['hard']})" for task in TASKS]
    rows = [
        [
            f"`{each['label']}`" + ", a control" * each["control"],
            f"{each['MRR']['overall']:.3f}",
            *(f"{each['hard_MRR'][task]:.3f}" for task in ("overall", *TASKS)),
        ]
        for each in systems
    ]
    detectable = f"All the samples together can show a difference of {overall['detectable_difference']:.2f}."
    return {
        "leaderboard": f"{table(['System', *header], rows)}\n\n{detectable}",
        "leaderboard-headline": headline(systems, overall),
    }
