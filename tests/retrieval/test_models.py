"""Real models. `make test-full` runs these in an environment that has a CPU build of torch."""

import pytest

from curation.retrieval.models import local
from curation.retrieval.registry import parse_retriever
from curation.retrieval.retrievers.embedding import PROBE, Embedding
from tests.support.snapshots import request_for

pytestmark = pytest.mark.models
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FILES = {
    "a.txt": "Postage for a heavy parcel sent overseas.",
    "b.txt": "A poem about cats.",
    "c.txt": "Reset a password.",
}
QUERY = "shipping a package abroad costs too much"


def test_minilm_finds_what_shares_no_word_and_a_second_run_embeds_only_the_probe(monkeypatch):
    retriever = parse_retriever(f'embedding("{MINILM}")')
    first = retriever.rank(request_for(FILES, QUERY)).files
    asked = []
    encode = Embedding._encode_locally
    monkeypatch.setattr(
        Embedding,
        "_encode_locally",
        lambda self, texts, *rest: asked.extend(texts) or encode(self, texts, *rest),
    )
    again = parse_retriever(f'embedding("{MINILM}")').rank(request_for(FILES, QUERY)).files
    assert (first[0], again, asked) == ("a.txt", first, [PROBE])


def test_a_models_own_prompts_are_used(tmp_path):
    model = local.load("SentenceTransformer", MINILM, "cpu", False)
    model.prompts = {"nl2code_query": "Find the code: "}
    model.save(str(tmp_path / "prompted"))
    model.prompts = {}
    prompted = parse_retriever('embedding("prompted")')
    prefixed = parse_retriever(f'embedding("{MINILM}", query_prefix="Find the code: ")')
    assert prompted.embed(["x"], for_queries=True)[0] == pytest.approx(
        prefixed.embed(["x"], for_queries=True)[0], abs=1e-5
    )
    assert prompted.embed(["x"], for_queries=True)[0] != pytest.approx(
        prompted.embed(["x"], for_queries=False)[0], abs=1e-2
    )


def test_a_cross_encoder_reorders_only_the_top():
    request = request_for(FILES, "how do I reset a password")
    lexical = parse_retriever("grep").rank(request).files
    assert parse_retriever("rerank(grep, depth=3)").rank(request).files[0] == "c.txt" == lexical[2]
    assert parse_retriever("rerank(grep, depth=2)").rank(request).files[2] == "c.txt"
