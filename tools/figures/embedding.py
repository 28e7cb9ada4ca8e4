"""Times embedding beside a bare loop, and measures its memory on ten times the snapshots. It needs the extra `embed`."""

import os
import shutil
import time

import torch

from curation.core.jsonl import write_jsonl
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from curation.retrieval.retrievers.embedding import Embedding, passage
from curation.scoring.system import System
from tests.support.embedder import Embedder
from tools.running import ARB, mined
from tools.speed import timing
from tools.tables import table

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# That of Qwen3-Embedding-4B.
WIDE = 2_560
BUDGETS = (1_024, 4_096, 32_768) if torch.cuda.is_available() else (1_024, 4_096)
PUBLISHED = ["--protocol", "published", "--profile", "published"]


def oldest(repo, count, folder):
    """Returns a file of code2test samples, each of another snapshot."""
    rows = mined(repo, "code2test", folder, "--since", "2016-01-01")
    rows.sort(key=lambda row: row["metadata"]["merged_at"])
    chosen = folder / f"{repo.partition('/')[2]}.{count}.jsonl"
    write_jsonl(chosen, list({row["base_commit"]: row for row in rows}.values())[:count])
    return chosen


def bare_seconds(model, texts, budget):
    """The model alone, on tokens that are sorted, batched and on its device already."""
    left = sorted(((model.preprocess([text])["input_ids"].numel(), text) for text in texts), reverse=True)
    batches = []
    while left:
        size = max(1, budget // left[0][0])
        features = model.preprocess([text for _, text in left[:size]])
        batches.append(
            {key: torch.as_tensor(features[key]).to(model.device) for key in ("input_ids", "attention_mask")}
        )
        del left[:size]
    started = time.perf_counter()
    with torch.inference_mode():
        for batch in batches:
            model(dict(batch))["sentence_embedding"].cpu()
    return time.perf_counter() - started


def speed(folder):
    benchmark = open_samples([oldest("spf13/cobra", 1, folder)], folder, RepoFinder.configured())
    benchmark = benchmark.under(protocol="published", profile="published")
    [(_, snapshot)] = benchmark
    files = snapshot.files.items()
    texts = {passage(path, each.kind, each.symbol, each.text) for path, file in files for each in file.chunks}
    retriever = Embedding(MODEL, cache=str(folder / "scratch/vectors"))
    retriever.embed(["Loads the model."], for_queries=True)
    bare = min(bare_seconds(retriever._encoder.model, texts, budget) for budget in BUDGETS)
    started = time.perf_counter()
    benchmark.run([System(retriever)])
    return [
        [f"A bare loop over {len(texts)} texts, at its best size of batch", f"{bare:.1f} s"],
        ["arb, from the snapshot to the scores", f"{time.perf_counter() - started:.1f} s"],
    ]


def memory(folder):
    """A stand-in gives wide vectors, beside which a small model's would weigh nothing."""
    with Embedder() as api:
        api.size = WIDE
        os.environ["OPENAI_BASE_URL"] = api.url
        for count in (15, 150):
            command = [
                *ARB,
                "eval",
                'embedding("openai:wide")',
                oldest("pallets/click", count, folder),
                *PUBLISHED,
                "-j1",
            ]
            peak = timing.measure(f"{count} snapshots", command, folder, folder / "scratch/cache").peak
            yield [
                f"Peak memory on {count} snapshots of click, with {WIDE:,} dimensions",
                f"{peak / 1e6:.0f} MB",
            ]


def measure(folder):
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    return {"embedding": table(["Measure", "Result"], [*speed(folder), *memory(folder)])}
