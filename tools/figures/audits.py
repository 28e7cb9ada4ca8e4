"""Two figures on 60 mined samples: whether a judge's evidence is enough, and how much gold pooling finds missing.

One model judged the samples from `evidence/` in the folder alone, and another from the repositories. A third judged
the pooled files, from `pooled/` and the repositories. `audit_readings.jsonl` has what they said.
"""

import argparse
import csv
import json
import random
import shlex
import shutil
import subprocess
from pathlib import Path

from curation import Sample
from curation.audit.path_lists import joined
from tools.speed.proofs import ARB, rows_of

READINGS = Path(__file__).with_name("audit_readings.jsonl")
# How many of each.
DRAWN = {
    ("pallets/click", "code2test"): 8,
    ("gin-gonic/gin", "code2test"): 7,
    ("pallets/click", "issue2code"): 8,
    ("axios/axios", "issue2code"): 7,
    ("gin-gonic/gin", "edit2ripple"): 7,
    ("google/gson", "edit2ripple"): 8,
    ("cue-lang/cue", "comment2context"): 15,
}
QUESTIONS = ("gold_is_right", "gold_is_complete", "findable")
SYSTEMS = ("lexical", "bm25", "repomap", "hybrid")


def arb(*arguments):
    return subprocess.run([*ARB, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def draw(folder):
    rows = []
    for (repo, task), count in DRAWN.items():
        mined = folder / "mined" / f"{repo.replace('/', '__')}.{task}.jsonl"
        source = "gerrit" if task == "comment2context" else "git"
        if not mined.exists():
            arb(
                "mine",
                repo,
                "--task",
                task,
                "--source",
                source,
                "--since",
                "2021-01-01",
                "--until",
                "2025-12-31",
                "--out",
                mined,
            )
        rows += random.Random(0).sample(sorted(rows_of(mined), key=lambda row: row["id"]), count)
    (folder / "samples.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {row["id"]: Sample(row) for row in rows}


def save_evidence(samples, into):
    """Has `arb audit judge` hand each sample to a command that only keeps it."""
    shutil.rmtree(into, ignore_errors=True)
    into.mkdir()
    keep = f"""cat > "$(mktemp {shlex.quote(str(into))}/XXXXXX)"; echo '{{"verdict": "ambiguous"}}'"""
    arb("audit", "judge", samples, "--log", into / ".log.jsonl", "--command", keep)


def compare_readers(samples, readings):
    both = [
        (each["from_evidence"], each["from_repository"])
        for each in readings
        if each["id"] in samples and each["gold"] == sorted(samples[each["id"]].gold_files)
    ]
    print(f"| Of {len(both)} samples | Yes from the evidence | Yes from the repository | The same |")
    for name, asked in [*((each, [each]) for each in QUESTIONS), ("all three", QUESTIONS)]:
        said = [[all(reading[question] for question in asked) for reading in pair] for pair in both]
        counts = [
            sum(one for one, _ in said),
            sum(other for _, other in said),
            sum(one == other for one, other in said),
        ]
        print(f"| {name} | {' | '.join(map(str, counts))} |")


def correct_by_pool(root, readings):
    """Freezes v2, in which the pooled files have the grades that the reader gave them."""
    pool, sheet, log = root / "work/v1/pool.jsonl", root / "sheet.csv", root / "verdicts.jsonl"
    read = {each["id"]: each["pool"] for each in readings if "pool" in each}
    pooled = [
        each for each in map(Sample, rows_of(pool)) if set(each.pooled_files) <= set(read.get(each.id, {}))
    ]
    grades = [{path: read[each.id][path] for path in each.pooled_files} for each in pooled]
    with sheet.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["sample_id", "verdict", "pooled_files", "more_gold", "supporting"])
        for sample, own in zip(pooled, grades, strict=True):
            columns = [[path for path in own if own[path] == grade] for grade in ("gold", "supporting")]
            writer.writerow([sample.id, "valid", joined(own), *map(joined, columns)])
    arb("audit", "import", pool, sheet, "--log", log, "--auditor", "reader", "--kind", "model")
    arb("freeze", "v2", pool, "--log", log, "--parent", "v1", "--root", root)
    every = [grade for own in grades for grade in own.values()]
    lacking = sum("gold" in own.values() for own in grades)
    print(
        f"Of {len(every)} pooled files of {len(pooled)} samples, {every.count('gold')} are gold, in {lacking} samples."
    )
    print(f"{every.count('supporting')} are supporting.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/audits"))
    folder = parser.parse_args().folder.absolute()
    samples, readings = draw(folder), rows_of(READINGS)
    save_evidence(folder / "samples.jsonl", folder / "evidence")
    root = folder / "workspace"
    shutil.rmtree(root, ignore_errors=True)
    (root / "releases/v1").mkdir(parents=True)
    (root / "releases/v1/release.toml").write_text(f"baselines = {json.dumps(SYSTEMS)}\n")
    arb("freeze", "v1", folder / "samples.jsonl", "--allow-unaudited", "--root", root)
    arb("audit", "pool", "v1", "--root", root)
    save_evidence(root / "work/v1/pool.jsonl", folder / "pooled")
    compare_readers(samples, readings)
    correct_by_pool(root, readings)
    for version in ("v1", "v2"):
        scores = {each: json.loads(arb("eval", each, version, "--root", root, "--json")) for each in SYSTEMS}
        ranked = sorted(
            ((score["metrics"]["overall"]["MRR"], name) for name, score in scores.items()), reverse=True
        )
        print(f"MRR on {version}: {', '.join(f'{name} {mrr:.3f}' for mrr, name in ranked)}")


if __name__ == "__main__":
    main()
