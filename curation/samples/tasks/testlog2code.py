"""The name that trace2code has in the oldest published files."""

from dataclasses import replace

from curation.samples.tasks import trace2code

TASK = replace(trace2code.TASK, name="testlog2code", retired=True)
