"""One proof as a job for a worker: however it ends, it gives an outcome, its cost and its logs."""

import math
import os
import time
import traceback
from dataclasses import dataclass, field

import msgspec

from curation.checks.reasons import Reason
from curation.core.deadline import DeadlineExceeded, deadline
from curation.core.errors import DataError
from curation.environments.machine import MachineFaultError, require_room
from curation.environments.store import environments_home
from curation.proving.case import Case
from curation.proving.options import ProofOptions
from curation.proving.outcomes import NoProof, Outcome, Proof, ProofCost
from curation.proving.runner import why_no_runner
from curation.proving.search import ProofSearch
from curation.proving.testbed import CannotRunError, Log, Testbed
from curation.proving.upgrades import require_failure_on_old_packages


@dataclass(frozen=True, kw_only=True)
class ProofJob:
    key: str
    case: Case
    options: ProofOptions
    # After so many seconds the proof is postponed, which says nothing of the candidate.
    time_limit: float = math.inf

    @property
    def repo(self) -> str:
        return self.case.repo


@dataclass(frozen=True)
class FinishedJob:
    key: str
    outcome: Outcome
    logs: list[Log] = field(default_factory=list)


def prove(job: ProofJob) -> FinishedJob:
    """Runs one proof. All but a fault of the machine costs this candidate alone, whatever shape its files have."""
    logs: list[Log] = []
    started = time.monotonic()
    cpu_before = _cpu_seconds()
    outcome: Outcome
    try:
        with deadline(job.time_limit):
            outcome = _proof(job, logs)
    except DeadlineExceeded:
        outcome = NoProof(reason=Reason.NOT_REPRODUCED, detail=f"postponed after {job.time_limit:.0f} s")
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
    return FinishedJob(job.key, msgspec.structs.replace(outcome, cost=cost), logs)


def _proof(job: ProofJob, logs: list[Log]) -> Proof:
    """Adds what was run to `logs`, however it ends."""
    case = job.case
    runner = case.new_runner()
    if runner is None:
        raise CannotRunError(Reason.NO_RUNNER, why_no_runner(case.failing_tree))
    with Testbed(runner, job.options.sandbox, logs) as bed:
        proof = ProofSearch(bed, case, job.options).prove()
    require_failure_on_old_packages(case, proof, job.options.sandbox, logs)
    return proof


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system
