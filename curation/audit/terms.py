"""The words that an auditor chooses from. annotation/guide.md says when to give each."""

import re
from enum import StrEnum, auto

from curation.core.resources import resource

# What a spot check must show of the share of samples that are right.
DEFAULT_MIN_PRECISION = 0.8


class VerdictName(StrEnum):
    """What an auditor says of a sample. All but `valid` reject it. The order gives the hotkeys."""

    VALID = auto()
    NOISY = auto()
    LEAKED = auto()
    AMBIGUOUS = auto()
    TOO_EASY = auto()
    DUPLICATE = auto()
    NOT_ROOT_CAUSE = auto()
    WRONG_GOLD = auto()


def guide_text() -> str:
    """The auditor's guide in Markdown, with what counts as gold in each task."""
    from curation.samples.task import tasks

    rows = [f"| {task.name} | {task.gold_description} |" for task in tasks().values() if not task.retired]
    guide = resource("annotation", "guide.md").read_text(encoding="utf-8")
    return guide.replace("<!-- table of tasks -->", "\n".join(["| Task | Gold is |", "|---|---|", *rows]))


def verdict_meanings() -> dict[VerdictName, str]:
    """When to give each verdict, as the guide's table says."""
    guide = resource("annotation", "guide.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| (\w+) \| (.+) \|$", guide, re.MULTILINE))
    return {name: rows[name] for name in VerdictName}


class Grade(StrEnum):
    """What an auditor says of one file."""

    GOLD = auto()
    SUPPORTING = auto()
    HARD_NEGATIVE = auto()
    IRRELEVANT = auto()


class AuditorKind(StrEnum):
    """Whether a person or a model gave a verdict."""

    HUMAN = auto()
    MODEL = auto()
