"""Sample rows for tests."""

import json

COMMIT = "a" * 40
QUERIES = {
    "code2test": lambda text: {"pr_title": text, "pr_body": "", "changed_file": "shop/shipping.py"},
    "trace2code": lambda text: {
        "failure_excerpt": text,
        "command": "pytest",
        "run_strategy": "selected",
        "source_type": "local",
    },
    "comment2context": lambda text: {
        "review_comment": text,
        "given_file": "shop/basket.py",
        "path": "shop/basket.py",
        "line": 5,
        "diff_hunk_context": "",
        "pr_title": "Total a basket",
    },
    "abstention": lambda text: {"source": "issue", "text": text},
}
GOLD_KEYS = {
    "code2test": "related_tests",
    "trace2code": "root_cause_files",
    "comment2context": "must_context_files",
    "abstention": "files",
}


def row(
    id="s1", task="code2test", text="Charge shipping cost by weight", gold=("tests/test_shipping.py",), **more
):
    commit = more.pop("commit", COMMIT)
    return {
        "id": id,
        "version": 2,
        "task_type": task,
        "repo": "acme/shop",
        "base_commit": commit,
        "candidate_corpus": {"type": "repo_at_base_commit", "base_commit": commit},
        "query": QUERIES[task](text),
        "gold": {GOLD_KEYS[task]: list(gold)}
        | ({} if gold else {"no_gold": True})
        | more.pop("more_gold", {}),
        "metadata": {},
    } | more


def shop_samples(commits):
    first, second, third = commits
    return [
        row("ship", commit=first),
        row(
            "discount",
            "trace2code",
            "AssertionError: apply_discount gave 9.0",
            ["shop/prices.py"],
            commit=second,
        ),
        row(
            "cents",
            "comment2context",
            "Use round_cents for this amount too",
            ["shop/prices.py"],
            commit=second,
        ),
        row(
            "customs",
            "trace2code",
            "TypeError in customs_fee for a heavy parcel",
            ["shop/shipping.py"],
            commit=third,
        ),
    ]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def no_gold_row(
    id, commit, text="The weather in Lisbon is wrong", reason="upstream_dependency", repo="acme/shop"
):
    """As the original publishes them, with no version."""
    return {
        "id": id,
        "task_type": "abstention",
        "repo": repo,
        "base_commit": commit,
        "candidate_corpus": {"type": "repo_at_base_commit", "base_commit": commit},
        "query": {"source": "issue", "text": text},
        "gold": {"files": [], "no_gold": True, "reason": reason},
        "metadata": {},
    }
