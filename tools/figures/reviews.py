"""The samples that the comment miner gives of three projects that were set aside.

`review_readings.jsonl` has what a model that had not seen the miner said of a random draw of them. A reading counts
only where today's code gives the gold that was judged.
"""

from pathlib import Path

from curation.opening import open_samples
from curation.repos.finder import RepoFinder, folder_name
from tools.reviewed_projects import MINER, SET_ASIDE, mining
from tools.running import rows_of
from tools.tables import table

READINGS = rows_of(Path(__file__).with_name("review_readings.jsonl"))
QUESTIONS = ("right", "complete", "findable")


def measure(folder):
    files = {name: folder / f"{folder_name(name)}.jsonl" for name in SET_ASIDE}
    for name, out in files.items():
        with mining(name) as miner:
            if not out.exists():
                miner.mine(MINER, miner.changes(MINER)).write(out)
    benchmark = open_samples(list(files.values()), folder, RepoFinder.configured())
    readings = {(each["id"], *each["gold"]): each for each in READINGS}

    def counts(samples):
        read = filter(None, (readings.get((each.id, *sorted(each.gold_files))) for each in samples))
        answers = [[each[question] for question in QUESTIONS] for each in read]
        return [len(samples), len(answers), *map(sum, zip(*answers, strict=True)), sum(map(all, answers))]

    every = counts(benchmark.samples)
    hard = counts([each for each in benchmark.samples if not benchmark.tags[each.id]])
    header = ["Samples", "Mined", "Read", *map(str.capitalize, QUESTIONS), "All three"]
    headline = (
        f"Of {every[1]} review samples from projects that the miner was not fitted on, {every[-1]} have gold that is\n"
        "right and complete, and that the query gives a way to find (model-labelled). So mined gold needs an audit."
    )
    return {"reviews": table(header, [["all", *every], ["hard", *hard]]), "reviews-headline": headline}
