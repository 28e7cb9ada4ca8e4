"""The four ways of telling an agent what was retrieved."""

from collections.abc import Sequence

from curation.samples.sample import Sample
from curation.samples.tasks import issue2code

_TASK = (
    "New tests for this repository fail. Change the source code so that they pass. The tests may not be in the "
    "tree yet, and any edit to tests is discarded."
)
_ISSUE_TASK = (
    "Resolve this issue by changing the repository's source code. Tests that are not in the tree will check the "
    "change, and any edit to tests is discarded."
)
_ADDITIONS = {
    "none": "",
    "hint": "A search suggests that these files matter, the likeliest first:\n{files}\n",
    "constraint": "Edit only these files, the likeliest first:\n{files}\n",
    "embedded": "This is the code that matters:\n\n{code}",
}
PROMPTS = tuple(_ADDITIONS)


def problem_statement(sample: Sample) -> str:
    if sample.task == issue2code.TASK:
        return f"{_ISSUE_TASK}\n\n{sample.query.prose}\n"
    command = sample.query.fields.get("command")
    typed = f"$ {command}\n" if command else ""
    return f"{_TASK}\n\n{typed}{sample.query.prose}\n"


def prompt_for(kind: str, sample: Sample, retrieved: Sequence[str], code: str) -> str:
    addition = _ADDITIONS[kind].format(files="\n".join(f"- {path}" for path in retrieved), code=code)
    return f"{problem_statement(sample)}\n{addition}".rstrip() + "\n"
