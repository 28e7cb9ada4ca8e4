"""BM25 on CoREB."""

from curation.core.files import write_file
from tools.pins import read_file, repository
from tools.running import arb, json_of
from tools.tables import table

COPY, RELEASE = "Kevin-Li-2025/coreb-retrieval-sota", "data/coreb/release_v2603/"


def measure(folder):
    for entry in repository(COPY).tree("HEAD"):
        if entry.path.startswith(RELEASE):
            write_file(folder / entry.path, read_file(COPY, entry.path))
    arb("eval-graded", folder / RELEASE, "--out", folder / "summary.json")
    tasks = json_of(folder / "summary.json")["tasks"]
    cells = [f"{each['metrics']['nDCG@10']:.3f}" for each in tasks.values()]
    return {"graded": table(["nDCG@10", *tasks], [["`bm25`", *cells]])}
