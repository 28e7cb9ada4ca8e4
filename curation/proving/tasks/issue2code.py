"""An issue's gold is proven as a failure's is, and the two share one proof."""

from dataclasses import replace

from curation.proving.tasks import trace2code
from curation.samples.tasks.issue2code import TASK

PROOF = replace(trace2code.PROOF, task=TASK, stands_unproven=True)
