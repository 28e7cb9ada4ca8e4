"""Intent and one anchor hunk; gold is the other files that the same names changed in."""

from curation.checks.gates import Drop
from curation.languages.roles import Role
from curation.logs.cleaning import scrub
from curation.mining.edits import distinctive, turned_names
from curation.mining.miner import Miner, Outcomes, Reading, base_paths, score_evidence
from curation.mining.text import word_count
from curation.repos.diffs import FileChange, Hunk, hunks_between
from curation.samples.sample import Sample
from curation.samples.tasks.edit2ripple import TASK

_MAX_ANCHOR_CHARS = 3_000
_DEFINERS = (
    "def",
    "fn",
    "func",
    "function",
    "class",
    "struct",
    "enum",
    "trait",
    "type",
    "interface",
    "pub",
    "public",
)


def mine(reading: Reading) -> Outcomes:
    yield reading.unfit() or _too_few_files(reading) or reading.says_too_little() or _ask(reading)


def _too_few_files(reading: Reading) -> Drop | None:
    if sum(file.is_edit for file in reading.files(Role.SOURCE)) < 2 or len(reading.edited(Role.SOURCE)) < 2:
        return reading.drop("no_ripple", "fewer than two existing source files changed")
    return None


def _ask(reading: Reading) -> Sample | Drop:
    change, sources, edited = (
        reading.change,
        reading.edited(Role.SOURCE),
        reading.edited(Role.SOURCE, Role.TEST),
    )
    names = {file: distinctive(turned_names(reading.hunks[file.path])) for file in edited}

    def ripples(anchor: FileChange, hunk: Hunk) -> dict[FileChange, set[str]]:
        its = distinctive(turned_names([hunk]))
        return {file: its & names[file] for file in edited if file != anchor and its & names[file]}

    def promise(choice: tuple[FileChange, Hunk]) -> tuple[int, bool, int]:
        """A hunk that reaches the most source files, and best one that defines what the others use."""
        reached = ripples(*choice)
        shared = set().union(*reached.values())
        defines = any(
            line.strip().startswith(_DEFINERS) and any(n in line for n in shared) for line in choice[1].added
        )
        return sum(file in sources for file in reached), defines, len(shared)

    with_context = hunks_between(reading.site.repository, change.base, change.fix, sources, context=3)
    choices = [
        (file, hunk)
        for file in sources
        for hunk in with_context[file.path]
        if len(hunk.text) <= _MAX_ANCHOR_CHARS
    ]
    best = max(choices, key=promise, default=None)
    if best is None or not promise(best)[0]:
        return reading.drop("no_ripple", "no other source file changed the names of any one hunk")
    (anchor, hunk), gold = best, ripples(*best)
    others = [file for file in edited if file != anchor and file not in gold]
    if len(gold) > TASK.max_gold:
        return reading.drop("too_many_gold", f"{len(gold)} files")
    if len(others) > len(gold):
        return reading.drop("mixed_change", "most of the changed files have nothing to do with the anchor")
    signals = {
        "anchor_defines_shared_name": (promise(best)[1], 0.25),
        "explains_every_file": (not others, 0.2),
        "explained": (word_count(reading.body) >= 12, 0.1),
    }
    shared_names = {file.old_path: sorted(its)[:5] for file, its in gold.items()}
    answer = {
        "files": base_paths(list(gold)),
        "given_files": [anchor.old_path],
        "supporting_files": base_paths(others),
    }
    intent = f"{reading.title}\n\n{reading.body}".strip()
    query = {"intent": intent, "anchor_file": anchor.old_path, "anchor_diff": scrub(hunk.text)}
    return reading.sample(
        TASK.name, query, answer, score_evidence("shared_changed_names", 0.25, signals, names=shared_names)
    )


MINER = Miner(TASK.name, mine)
