"""Times embedding beside a bare loop and the original, and measures its memory on ten times the snapshots.

Run it with a Python that has the extra `embed`, on a quiet machine. It takes ten minutes on two cores.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch

from curation.core.jsonl import write_jsonl
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from curation.retrieval.retrievers.embedding import Embedding, passage
from curation.scoring.system import System
from tests.support.embedder import Embedder
from tools.speed.proofs import ARB, rows_of
from tools.speed.timing import measure

MODEL = "ibm-granite/granite-embedding-small-english-r2"
# That of Qwen3-Embedding-4B.
WIDE = 2_560
BUDGETS = (1_024, 4_096)
PUBLISHED = ["--protocol", "published", "--profile", "published"]


def oldest(repo, count, folder):
    """Returns a file of code2test samples, each of another snapshot."""
    mined = folder / f"{repo.partition('/')[2]}.jsonl"
    if not mined.exists():
        mine = ["mine", repo, "--task", "code2test", "--since", "2016-01-01", "--until", "2025-12-31"]
        subprocess.run([*ARB, *mine, "--out", mined], check=True, stdout=subprocess.DEVNULL)
    rows = sorted(rows_of(mined), key=lambda row: row["metadata"]["merged_at"])
    chosen = mined.with_suffix(f".{count}.jsonl")
    write_jsonl(chosen, list({row["base_commit"]: row for row in rows}.values())[:count])
    return chosen


def bare_seconds(model, texts, budget):
    """The model alone, on tokens that are sorted, batched and on its device already."""
    left = sorted(((model.preprocess([text])["input_ids"].numel(), text) for text in texts), reverse=True)
    tokens = sum(count for count, _ in left)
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
    seconds = time.perf_counter() - started
    print(
        f"A bare loop over {len(texts)} texts of {tokens:,} tokens, {budget} at a time: {seconds:.1f} s",
        flush=True,
    )
    return seconds


def speed(folder, original):
    samples = oldest("spf13/cobra", 1, folder)
    benchmark = open_samples([samples], folder, RepoFinder.configured())
    benchmark = benchmark.under(protocol="published", profile="published")
    [(_, snapshot)] = benchmark
    files = snapshot.files.items()
    texts = {passage(path, each.kind, each.symbol, each.text) for path, file in files for each in file.chunks}
    retriever = Embedding(MODEL, cache=str(folder / "scratch/vectors"))
    retriever.embed(["Loads the model."], for_queries=True)
    bare = min(bare_seconds(retriever._encoder.model, texts, budget) for budget in BUDGETS)
    started = time.perf_counter()
    benchmark.run([System(retriever)])
    seconds = time.perf_counter() - started
    print(
        f"arb, from the snapshot to the scores: {seconds:.1f} s, {seconds / bare:.2f} times the best bare loop"
    )
    if original:
        corpus = folder / "scratch/corpus"
        subprocess.run(
            [*ARB, "build-corpus", samples, "--out", corpus], check=True, stdout=subprocess.DEVNULL
        )
        flags = ["eval-embedding", samples, "--corpus", corpus, "--model", MODEL, "--no-progress"]
        # The original runs on this Python too, which has the model's libraries.
        [packages] = Path(original).parent.parent.glob("lib/*/site-packages")
        theirs = ["env", f"PYTHONPATH={packages}", sys.executable, original]
        for name, program in (("arb", ARB), ("the original", theirs)):
            measure(
                f"eval-embedding of {name}", [*program, *flags], folder / "scratch", folder / "scratch" / name
            )


def memory(folder):
    """A stand-in gives wide vectors, beside which the small model's would weigh nothing."""
    with Embedder() as api:
        api.size = WIDE
        os.environ["OPENAI_BASE_URL"] = api.url
        for name, retriever in (
            ("the small model", f'embedding("{MODEL}", max_tokens=16)'),
            (f"{WIDE} dimensions", 'embedding("openai:wide")'),
        ):
            few, many = (
                measure(
                    f"{count} snapshots, {name}",
                    [*ARB, "eval", retriever, oldest("pallets/click", count, folder), *PUBLISHED, "-j1"],
                    folder,
                    folder / "scratch/cache",
                ).peak
                for count in (15, 150)
            )
            print(f"Ten times the snapshots take {many / few:.2f} times the memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/embedding"))
    parser.add_argument("--original", help="The original's `arb` program.")
    parser.add_argument("--only", choices=["speed", "memory"])
    arguments = parser.parse_args()
    folder = arguments.folder.absolute()
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    (folder / "scratch").mkdir(parents=True)
    if arguments.only != "memory":
        speed(folder, arguments.original)
    if arguments.only != "speed":
        memory(folder)


if __name__ == "__main__":
    main()
