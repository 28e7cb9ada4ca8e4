"""Mines the reviews of eight projects with default flags. Of those that were set aside, a reader has judged some samples.

`cases.jsonl` in its folder is what the reader saw besides the repository, and `review_readings.jsonl` what the reader, a
model that had not seen the miner, said of each case.
"""

import argparse
import json
import random
from pathlib import Path

from curation.checks.validate import validate
from curation.opening import open_samples
from curation.repos.finder import RepoFinder
from tools.figures.reviewed_projects import FITTED_ON, MINER, SET_ASIDE, mining
from tools.speed.proofs import rows_of

READINGS = Path(__file__).with_name("review_readings.jsonl")
DRAWN = 40


def mined(name, folder):
    """Returns the samples as a benchmark, and the changes by their numbers."""
    out = folder / f"{name.replace('/', '__')}.jsonl"
    with mining(name) as miner:
        changes = miner.changes(MINER)
        miner.mine(MINER, changes).write(out)
    benchmark = open_samples([out], folder, RepoFinder.configured())
    [report] = validate([out], strict=True, corpus=benchmark.corpus, demand_corpus=True)
    samples = benchmark.samples
    repository = benchmark.finder.get(name)
    counts = [
        report.total - report.invalid,
        sum(shows_its_line(sample, repository) for sample in samples),
        sum(set(sample.gold_files) <= set(sample.query.patch_files) for sample in samples),
        sum(not tags for tags in benchmark.tags.values()),
    ]
    print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)
    return benchmark, {change.number: change for change in changes}


def shows_its_line(sample, repository):
    fields = sample.query.fields
    content = repository.read_file(sample.evidence["reviewed_commit"], fields["path"]) or b""
    lines = content.decode(errors="replace").split("\n")
    if not 0 < (fields["line"] or 0) <= len(lines):
        return False
    last_row = fields["diff_hunk_context"].rpartition("\n")[2]
    return last_row[1:].strip() == lines[fields["line"] - 1].strip()


def case(sample, change):
    evidence = sample.evidence
    [thread] = [each for each in change.threads if each.id == evidence["review_comment_id"]]
    others = [each for each in change.threads if each is not thread and each.path]
    return {
        "id": sample.id,
        "repo": sample.repo,
        "query": sample.query.fields,
        "patch_files": sample.query.patch_files,
        "gold": sorted(sample.gold_files),
        "base_commit": sample.base_commit,
        **{key: evidence[key] for key in ("reviewed_commit", "answer_base", "answer_commit")},
        "author_replies": thread.author_replies,
        "other_comments": [
            f"{each.path.rpartition('/')[2]}:{each.line}: {each.body[:200]}"
            for each in others
            if each.reviewed_commit in (thread.reviewed_commit, evidence["answer_base"])
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("work/figures/reviews"))
    folder = parser.parse_args().folder.absolute()
    print("| Project | Strictly valid | Show the commented line | All gold is in the patch | Hard |")
    cases, tags, samples_of = {}, {}, {}
    for name in (*SET_ASIDE, *FITTED_ON):
        benchmark, changes = mined(name, folder)
        cases |= {each.id: case(each, changes[each.metadata["pr"]]) for each in benchmark.samples}
        tags |= benchmark.tags
        samples_of[name] = sorted(benchmark.samples, key=lambda sample: sample.id)
    shuffled = [sample for name in SET_ASIDE for sample in samples_of[name]]
    random.Random(0).shuffle(shuffled)
    groups = {
        "set aside, at random": shuffled[:DRAWN],
        "set aside, hard": [sample for sample in shuffled if not tags[sample.id]],
        "fitted on, hard": [
            sample for name in FITTED_ON for sample in samples_of[name] if not tags[sample.id]
        ],
    }
    shown = sorted({each.id for group in groups.values() for each in group})
    (folder / "cases.jsonl").write_text("".join(json.dumps(cases[key]) + "\n" for key in shown))
    readings = {(each["id"], *each["gold"]): each for each in rows_of(READINGS)}
    print("| Samples | Read | Right | Complete | Findable | All three | Mean strength |")
    for name, samples in groups.items():
        read = list(filter(None, (readings.get((each.id, *sorted(each.gold_files))) for each in samples)))
        answers = [[each[key] for key in ("right", "complete", "findable")] for each in read]
        counts = [*map(sum, zip(*answers, strict=True)), sum(map(all, answers))]
        strength = sum(each.strength for each in samples) / len(samples)
        print(f"| {name} | {len(read)} of {len(samples)} | {' | '.join(map(str, counts))} | {strength:.2f} |")


if __name__ == "__main__":
    main()
