"""The proofs of one change as a job for a worker: however each ends, it gives an outcome, its cost and its logs."""

import math
import os
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from curation.checks.reasons import Reason
from curation.core.deadline import DeadlineExceeded, deadline
from curation.core.errors import DataError
from curation.environments.machine import MachineFaultError, require_room
from curation.environments.store import environments_home
from curation.proving.case import Case
from curation.proving.options import ProofOptions
from curation.proving.outcomes import NoProof, Outcome, ProofCost
from curation.proving.task_proof import ChangeUnderTest, task_proofs
from curation.proving.testbed import CannotRunError, Log
from curation.samples.sample import Sample


@dataclass(frozen=True, kw_only=True)
class ProofJob:
    # By the key under which its outcome is saved, a sample for each proof.
    samples: Mapping[str, Sample]
    case: Case
    options: ProofOptions
    # After so many seconds a proof is postponed, which says nothing of the candidate.
    time_limit: float = math.inf

    @property
    def repo(self) -> str:
        return self.case.repo


@dataclass(frozen=True)
class FinishedProof:
    key: str
    outcome: Outcome
    logs: list[Log] = field(default_factory=list)


def prove(job: ProofJob) -> list[FinishedProof]:
    change = ChangeUnderTest(job.case, job.options)
    return [_prove_one(change, key, sample, job.time_limit) for key, sample in job.samples.items()]


def _prove_one(change: ChangeUnderTest, key: str, sample: Sample, time_limit: float) -> FinishedProof:
    """All but a fault of the machine costs this candidate alone, whatever shape its files have."""
    logs = change.logs
    logs.clear()
    started = time.monotonic()
    cpu_before = _cpu_seconds()
    outcome: Outcome
    try:
        with deadline(time_limit):
            outcome = task_proofs()[sample.task.name].search(change, sample)
    except DeadlineExceeded:
        outcome = NoProof(reason=Reason.NOT_REPRODUCED, detail=f"postponed after {time_limit:.0f} s")
    except CannotRunError as error:
        outcome = NoProof(reason=error.reason, detail=error.detail)
    except MachineFaultError:
        raise
    except DataError as error:
        require_room(error.cause, environments_home())
        outcome = NoProof(reason=Reason.BROKEN_ENVIRONMENT, detail=error.cause)
    except Exception as error:
        require_room(str(error), environments_home())
        logs.append(Log("install", traceback.format_exc(), 0))
        outcome = NoProof(
            reason=Reason.BROKEN_ENVIRONMENT, detail=f"arb cannot set up this commit: {error!r}"
        )
    cost = ProofCost(
        total=round(time.monotonic() - started, 2),
        installing=round(sum(log.seconds for log in logs if log.purpose == "install"), 2),
        testing=round(sum(log.seconds for log in logs if log.purpose in ("build", "tests")), 2),
        cpu=round(_cpu_seconds() - cpu_before, 2),
        runs=sum(log.purpose == "tests" for log in logs),
    )
    return FinishedProof(key, msgspec.structs.replace(outcome, cost=cost), list(logs))


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system
