"""Old files give trace2code this name."""

from dataclasses import replace

from curation.proving.tasks import trace2code
from curation.samples.tasks.testlog2code import TASK

PROOF = replace(trace2code.PROOF, task=TASK)
