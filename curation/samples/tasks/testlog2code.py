from dataclasses import replace

from curation.samples.tasks import trace2code

TASK = replace(trace2code.TASK, name="testlog2code", retired=True)
