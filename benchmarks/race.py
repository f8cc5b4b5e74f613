"""Runs one case: finds the optimum, times everyone who reaches it, and names the fastest peer."""

import hashlib
import inspect
import os
import tempfile
import time
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from benchmarks import cases, datasets, objectives, track
from benchmarks.cases import Case, Problem
from benchmarks.contestants import GRADFIT, NUMPY, Contestant, referees, rivals
from benchmarks.datasets import Array, Dataset
from benchmarks.libraries import Libraries
from benchmarks.worker import Worker, WorkerError

REFERENCES = Path(tempfile.gettempdir()) / f"gradfit-benchmark-references-{os.getuid()}"
SPINNING_THREADS_SLEEP_AFTER = 0.1
# A peer is cut off once it is this far behind the leader. The grace covers a first call's page faults.
HOPELESS_FACTOR, GRACE_SECONDS = 1.25, 0.75
TOO_LONG_TO_REPEAT = 1.5
GRADFIT_TIMEOUT = 120

generate = lru_cache(maxsize=1)(Dataset.generate)


@dataclass(frozen=True)
class Rules:
    only: list[str]
    budget: float
    timeout: float


@dataclass
class Result:
    contestant: Contestant
    seconds: float | None = None
    tol: float | None = None
    gap: float | None = None
    fault: str = ""
    score: Array | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Outcome:
    case: Case
    results: list[Result]
    has_reference: bool

    def result_of(self, contestant: Contestant) -> Result | None:
        return next((result for result in self.results if result.contestant == contestant), None)

    @property
    def fastest_peer(self) -> Result | None:
        outsiders = [GRADFIT] if self.case.numpy_is_peer else [GRADFIT, NUMPY]
        peers = [result for result in self.results if not result.fault and result.contestant not in outsiders]
        return min(peers, key=lambda result: result.seconds or np.inf, default=None)

    @property
    def ratio(self) -> float | None:
        ours, peer = self.result_of(GRADFIT), self.fastest_peer
        return peer.seconds / ours.seconds if ours and peer and not ours.fault else None

    @property
    def gradfit_failed(self) -> bool:
        ours = self.result_of(GRADFIT)
        return bool(ours and ours.fault)


class Race:
    def __init__(self, case: Case, libraries: Libraries, rules: Rules) -> None:
        self.case, self.libraries, self.rules = case, libraries, rules
        self.sample = generate(case.dataset)
        # Every interface holds the same numbers, so one plain form serves to judge them all.
        keeps_interface = case.interface == "sparse" or case.dataset.category_levels
        self.plain_case = case if keeps_interface else replace(case, interface="row order")
        self.problem = Problem(self.plain_case, self.sample)
        self.loaded: dict[Worker, Case] = {}

    def run(self) -> Outcome:
        best = self._reference()
        outcome = Outcome(self.case, [], has_reference=best is not None)
        for contestant in [GRADFIT, *rivals(self.case)]:
            if self.rules.only and contestant.library not in self.rules.only:
                continue
            leader = outcome.fastest_peer
            to_beat = leader.seconds if leader and contestant != NUMPY else np.inf
            result = self._compete(contestant, best, to_beat)
            outcome.results.append(result)
            if result.seconds and (best is None or not self.case.has_one_answer):
                best = result.score if best is None else np.fmin(best, result.score)
        self._judge(outcome, best)
        for worker in self.loaded:
            if worker.alive:
                worker.call(track.unload)
        return outcome

    def _judge(self, outcome: Outcome, best: Array | None) -> None:
        """A late contestant may have lowered the best objective, so everyone is judged at the end."""
        scored = [result for result in outcome.results if result.score is not None]
        for result in scored if best is not None else ():
            result.gap = objectives.gap(self.case, result.score, best)
            if result.gap > self.case.allowed_gap:
                result.fault = ", ".join(filter(None, [result.fault, f"off by {result.gap:.0e}"]))

    def _prepare(self, contestant: Contestant, case: Case) -> Worker:
        if (worker := self.libraries.worker(contestant.library)) is None:
            raise WorkerError("absent")
        if self.loaded.get(worker) != case:
            worker.call(track.load, case, self.sample)
            self.loaded[worker] = case
        worker.call(track.rehearse, contestant)
        return worker

    def _reference(self) -> Array | None:
        """An answer that owes nothing to gradfit. It is kept, so that runs of gradfit alone are quick."""
        sources = "".join(map(inspect.getsource, [cases, datasets, objectives]))
        recipe = repr((self.case.task, self.case.dataset, self.case.alpha, self.case.steps, np.__version__))
        path = REFERENCES / f"{hashlib.sha256((sources + recipe).encode()).hexdigest()}.npy"
        if path.exists():
            return np.load(path)
        for referee in referees(self.case):
            try:
                worker = self._prepare(referee, self.plain_case)
                limit = 2 * self.rules.timeout
                answer = worker.call(track.attempt, referee, referee.tolerances[-1], limit=limit)[1]
            except WorkerError:
                continue
            if np.isfinite(score := objectives.score(self.problem, answer)).all():
                REFERENCES.mkdir(exist_ok=True)
                np.save(path, score)
                return score
        return None

    def _compete(self, contestant: Contestant, best: Array | None, to_beat: float) -> Result:
        """Tightens the tolerance until the optimum is reached; the attempts are the warm-up."""
        result = Result(contestant)
        hopeless = min(self.rules.timeout, GRACE_SECONDS + HOPELESS_FACTOR * to_beat)
        limit = GRADFIT_TIMEOUT if contestant == GRADFIT else hopeless
        try:
            worker = self._prepare(contestant, self.case)
            for tol in contestant.tolerances:
                seconds, answer = worker.call(track.attempt, contestant, tol, limit=limit)
                result.tol, result.score = tol, objectives.score(self.problem, answer)
                if best is None or objectives.gap(self.case, result.score, best) <= self.case.allowed_gap:
                    break
            if tol == contestant.tolerances[0] or seconds < TOO_LONG_TO_REPEAT:
                time.sleep(SPINNING_THREADS_SLEEP_AFTER)
                seconds = worker.call(track.median_seconds, contestant, tol, self.rules.budget)
            result.seconds = seconds
        except WorkerError as error:
            result.fault = str(error)
        return result
