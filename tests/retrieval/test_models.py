"""Real models. `make test-full` runs these in an environment that has a CPU build of torch."""

import random
import shutil
import threading

import numpy as np
import pytest

from curation.core.errors import DataError
from curation.retrieval.models import local
from curation.retrieval.models.encoder import Encoder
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
WORDS = ["parcel", "cost", "abroad", "kg", "def", "(", "heavy", "运费"]
TEXTS = [f"{number} " + " ".join(random.Random(number).choices(WORDS, k=number * 3)) for number in range(60)]


@pytest.fixture
def model():
    return local.load("SentenceTransformer", local.LocalModel(MINILM), "cpu")


@pytest.fixture
def asked(monkeypatch):
    texts = []
    forward = Encoder._forward
    monkeypatch.setattr(
        Encoder, "_forward", lambda self, batch, *rest: texts.extend(batch) or forward(self, batch, *rest)
    )
    return texts


def embedded(texts, name=MINILM, **settings):
    return Embedding(name, **{"device": "cpu", **settings}).embed(texts, for_queries=False)


def test_batches_keep_to_their_tokens_and_give_the_librarys_vectors(model):
    shapes = []
    with model.register_forward_pre_hook(lambda _, given: shapes.append(given[0]["input_ids"].shape)):
        vectors = embedded([*TEXTS, TEXTS[0]], batch_tokens=500)
    assert vectors == pytest.approx(model.encode([*TEXTS, TEXTS[0]]), abs=1e-5)
    assert max(rows * tokens for rows, tokens in shapes) <= 500
    assert max(rows for rows, _ in shapes) > 5


def test_a_batch_that_does_not_fit_is_halved_and_a_text_that_cannot_is_named(model, capsys):
    import torch

    refused = []

    def small_memory(_, given):
        if given[0]["input_ids"].numel() > 220:
            refused.append(1)
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    expected = model.encode(TEXTS)
    with model.register_forward_pre_hook(small_memory):
        assert embedded(TEXTS, batch_tokens=1_000) == pytest.approx(expected, abs=1e-5)
        assert "did not fit into memory" in capsys.readouterr().err
        # Only the batches that were under way are tried at the old size.
        assert len(refused) < 20
        with pytest.raises(DataError, match=r"256 tokens of the text that starts with 'path: long\.py'"):
            embedded(["path: long.py\n" + "word " * 300])


def test_nan_is_named_and_never_saved(model):
    def overflow(_, given, output):
        if output["input_ids"].shape[1] > 100:
            output["sentence_embedding"][0] = float("nan")

    with (
        model.register_forward_hook(overflow),
        pytest.raises(DataError, match="NaN or infinity for the text"),
    ):
        embedded(TEXTS)
    assert np.isfinite(embedded(TEXTS)).all()


def test_two_devices_work_at_once(model):
    other = local.load("SentenceTransformer", local.LocalModel(MINILM), "cpu:0")
    both = threading.Barrier(2, timeout=60)
    texts = ["a heavy parcel", "a light parcel"]
    retriever = Embedding(MINILM, device="cpu, cpu:0", batch_size=1)
    retriever.embed([], for_queries=False)

    def meet(*_):
        both.wait()

    with model.register_forward_pre_hook(meet), other.register_forward_pre_hook(meet):
        vectors = retriever.embed(texts, for_queries=False)
    assert vectors == pytest.approx(model.encode(texts), abs=1e-5)


@pytest.mark.parametrize("setting", [{"max_tokens": 64}, {"dtype": "bfloat16"}])
def test_a_setting_that_changes_the_vectors_is_recorded_and_shares_none(setting):
    usual, changed = embedded(TEXTS[-1:]), embedded(TEXTS[-1:], **setting)
    assert usual != pytest.approx(changed, abs=1e-4)
    assert Embedding(MINILM, **setting).describe().items() >= setting.items()


def test_a_new_revision_is_embedded_anew_though_its_probe_is_the_same(asked, tmp_path, monkeypatch):
    from huggingface_hub import constants

    embedded(["a parcel"])
    name = "models--" + MINILM.replace("/", "--")
    copy = shutil.copytree(f"{constants.HF_HUB_CACHE}/{name}", tmp_path / name, symlinks=True)
    commit = (copy / "refs/main").read_text()
    assert Embedding(MINILM).describe()["revision"] == commit
    (copy / "snapshots" / commit).rename(copy / "snapshots" / ("f" * 40))
    (copy / "refs/main").write_text("f" * 40)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    embedded(["a parcel"])
    assert asked.count("a parcel") == 2


def test_minilm_finds_what_shares_no_word_and_a_second_run_embeds_only_the_probe(asked):
    first = parse_retriever(f'embedding("{MINILM}")').rank(request_for(FILES, QUERY)).files
    asked.clear()
    again = parse_retriever(f'embedding("{MINILM}")').rank(request_for(FILES, QUERY)).files
    assert (first[0], again, asked) == ("a.txt", first, [PROBE])


def test_a_models_own_prompts_are_used(model, tmp_path):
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
