from pathlib import Path

import pytest

from tests.support.embedder import Embedder
from tests.support.samples import row, write_rows
from tests.support.server import Reply


def too_long(call):
    if any(len(text.encode()) > 8192 for text in call.json["input"]):
        return Reply({"error": {"message": "maximum context length is 8192 tokens"}}, 400)
    return None


def test_a_text_with_too_many_tokens_is_named_and_cut(arb, repo, monkeypatch):
    commit = repo.commit(
        "Start", {"README.md": "运费按重量计算。" * 900, "tests/test_shipping.py": "cost = 1\n"}
    )
    write_rows(Path("s.jsonl"), [row(commit=commit)])
    with Embedder() as api:
        monkeypatch.setenv("OPENAI_BASE_URL", api.url)
        api.intercept = too_long
        outcome = arb("eval-embedding", "s.jsonl", "--model", "openai:small")
    assert "'path: README.md' has too many tokens" in outcome.err
    assert outcome.json["evaluated"] == 1


def test_the_second_gemini_is_told_its_task_in_the_text(arb, rows, monkeypatch):
    write_rows(Path("s.jsonl"), rows[:1])
    with Embedder() as api:
        monkeypatch.setenv("GEMINI_BASE_URL", api.url)
        summary = arb("eval-embedding", "s.jsonl", "--model", "gemini:gemini-embedding-2").json
    assert summary["prompts"] == {
        "query": "task: code retrieval | query: ",
        "passage": "title: none | text: ",
    }
    assert all(text.startswith(tuple(summary["prompts"].values())) for text in api.texts)
    assert not any(b"taskType" in call.body for call in api.calls)


@pytest.mark.parametrize("change", [{"seed": 7}, {"size": 64}])
def test_saved_vectors_are_not_used_for_another_model_of_the_same_name(arb, rows, monkeypatch, change):
    write_rows(Path("s.jsonl"), rows[:1])
    with Embedder() as api:
        monkeypatch.setenv("OPENAI_BASE_URL", api.url)

        def asked():
            api.texts.clear()
            arb("eval", 'embedding("openai:small")', "s.jsonl")
            return sorted(api.texts)

        first = asked()
        vars(api).update(change)
        assert first
        assert (asked(), asked()) == (first, [])


def test_saved_vectors_give_no_score_once_the_service_is_broken(arb, rows, monkeypatch):
    write_rows(Path("s.jsonl"), rows[:1])
    with Embedder() as api:
        monkeypatch.setenv("OPENAI_BASE_URL", api.url)
        arb("eval", 'embedding("openai:small")', "s.jsonl")
        api.intercept = lambda call: Reply({"error": {"message": "no such model"}}, 404)
        assert "no such model" in arb("eval", 'embedding("openai:small")', "s.jsonl", code=1).err
