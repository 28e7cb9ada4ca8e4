"""Loading samples from files and folders."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from curation.core.errors import DataError, some
from curation.core.jsonl import read_records
from curation.core.schemas import require_each
from curation.samples.sample import Sample
from curation.samples.task import unknown_task
from curation.workspace.version import MANIFEST, PROPOSALS

ALL_SAMPLES = "samples.jsonl"
DROPPED_SUFFIX = ".dropped.jsonl"


def sample_files(places: Iterable[Path]) -> list[Path]:
    """The files meant by each file, version folder or proposals folder."""
    files = []
    for place in places:
        if not place.exists():
            _refuse_unknown_version(place)
        if not place.is_dir():
            files.append(place)
        elif (place / ALL_SAMPLES).exists():
            files.append(place / ALL_SAMPLES)
        else:
            found = _visible(place, "*.jsonl", unless=DROPPED_SUFFIX) or _visible(
                place, "*.json", unless=MANIFEST
            )
            if not found and place.name != PROPOSALS:
                raise DataError("the folder holds no sample files (*.jsonl)", path=place)
            files.extend(found)
    return list(dict.fromkeys(files))


def load_samples(places: Sequence[Path]) -> list[Sample]:
    """Samples in file order. A row that is in two files, as in a version's folder, counts once."""
    samples: dict[str, Sample] = {}
    for path in sample_files(places):
        records = list(read_records(path))
        in_this_file = set()
        require_each("sample", records, "`arb validate` lists every problem in the file.")
        for record in records:
            sample = Sample(record.value, record)
            if cause := unknown_task(record.value["task_type"]):
                raise sample.error(f"task_type: {cause}")
            first = samples.setdefault(sample.id, sample)
            if first.origin and (sample.id in in_this_file or first != sample):
                raise sample.error(f"the id is already used at {first.origin.path}:{first.origin.line}")
            in_this_file.add(sample.id)
    if not samples:
        raise DataError("no samples found", path=", ".join(map(str, places)))
    return list(samples.values())


def _refuse_unknown_version(place: Path) -> None:
    """Raises for a version's folder. Any other missing path is left to the reader of files."""
    if place.parent.name == "benchmark" and place.suffix not in (".jsonl", ".json"):
        present = sorted(path.name for path in place.parent.glob("[!.]*/") if path.is_dir())
        fix = "Is --root the workspace? Make one with `arb draft`, or download one."
        if present:
            fix = f"This workspace has {some(present, 8)}."
        raise DataError(f"there is no version {place.name}", path=place, fix=fix)


def _visible(folder: Path, pattern: str, unless: str) -> list[Path]:
    return [
        path
        for path in sorted(folder.glob(pattern))
        if path.name[0] != "." and not path.name.endswith(unless)
    ]
