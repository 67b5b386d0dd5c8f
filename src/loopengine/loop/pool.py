"""The brains of one slot, the bounded number of workers that they share, and their statistics."""

import functools
import math
from collections import deque
from collections.abc import Iterable
from time import perf_counter
from typing import Any

from ..core.errors import RunError
from . import modules
from .anticipation import Simulator, world_factory
from .host import BrainHost, BrainRecipe, TrialHost
from .placement import CHEAP_SECONDS, Probation, place
from .runner import BrainRunner, Until, overrides
from .source import Reply, Source
from .spec import Mode, SlotSpec
from .stats import SlotStats
from .watching import NOT_RELOADED, FileWatcher
from .wiring import Wiring
from .worker import base
from .worker.base import Call, Worker
from .worker.thread import ThreadWorker
from .world import World

_FIRST_QUEUE = 8
"""How many questions may wait for a worker before any has been timed."""


class BrainPool:
    """A slot has several brains under `each` and under `in_flight`. Its fallback has a pool of its own."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode, is_fallback: bool = False) -> None:
        self.spec, self.world, self.mode = spec, world, mode
        self._role = "fallback" if is_fallback else "brain"
        self.stats = SlotStats(f"{spec.name}'s fallback" if is_fallback else spec.name, mode.watch)
        self.fallback = BrainPool(spec.fallback, world, mode, is_fallback=True) if spec.fallback else None
        self.runners: dict[Source, BrainRunner] = {}
        self.host = BrainHost()
        """Of the brains that run inside the tick."""
        self.executor = place(spec, None).executor
        self.times_inline_calls = spec.slot.latency_ticks == "measured"
        self._placed, self._mid_game = False, world.tick > 0
        self.probation: Probation | None = None
        self._trial: Worker[BrainHost] | None = None
        """The thread on which a brain that claims to be cheap is tried."""
        self._trial_passed, self._trial_waited = False, -1
        self._loads: dict[Worker[BrainHost], int] = {}
        """How many brains each worker has."""
        self._former: list[Worker[BrainHost]] = []
        self._queues: dict[Worker[BrainHost], deque[Call[Reply]]] = {}
        self._mean_seconds = self._wasted = 0.0
        self._retiring: deque[BrainRunner] = deque()
        self._renewals: dict[Worker[BrainHost], tuple[Call[None], str]] = {}
        self._code = FileWatcher(modules.code_of(spec.brain), period=0) if mode.watch else None

    @property
    def can_be_overloaded(self) -> bool:
        """Whether elements may have to wait for their turn at a worker."""
        return bool(self._queues or (self.fallback and self.fallback.can_be_overloaded))

    def add_runner(self, wiring: Wiring, name: str, number: int = 0) -> BrainRunner:
        """`number` tells apart the brains of a slot with several requests in flight."""
        spec, mode, context = self.spec, self.mode, wiring.context(self.mode)
        if not self._placed:
            self._placed = True
            self.executor, probation, note = place(
                spec, context, self._mid_game, bool(self.world.global_random.used)
            )
            if note:
                self.stats.note(note)
            if mode.virtual and spec.slot.latency_ticks == "measured":
                self.stats.note(
                    "its latency is measured, so this run depends on the machine; it still replays"
                )
            if probation:
                self.probation, self.times_inline_calls = Probation(self.world.tick_rate), True
            if probation and not self.world.global_random.used:
                self._trial = ThreadWorker(TrialHost(self.host), seconds=spec.slot.patient_limits().seconds)
        name = f"{name}#{number + 1}" if number else name
        trace = mode.trace / name if mode.trace and overrides(spec.brain, "trace") else None
        simulates = spec.slot.anticipate or spec.slot.model
        simulator = functools.partial(Simulator, world_factory(self.world), spec) if simulates else None
        recipe = BrainRecipe(spec.brain, spec.settings, context, 0, mode.watch, trace, simulator)
        runner = BrainRunner(self, name, recipe)
        runner.place(self._trial or (None if self.executor == "inline" else self._least_loaded()))
        self.runners[runner] = runner
        return runner

    def time_inline_calls(self) -> None:
        """Count the thinking of inline brains apart from their sensing, which costs a little on each call."""
        self.times_inline_calls = True
        for runner in self.runners.values():
            runner.place(runner.worker)

    def retire(self, sources: Iterable[Source]) -> None:
        """Close the brains of an element that has gone, without waiting. Their findings are kept."""
        for runner in filter(None, [self.runners.pop(source, None) for source in sources]):
            runner.close(retiring=True)
            if runner.worker in self._loads:
                self._loads[runner.worker] -= 1
            self._retiring.append(runner)
        while self._retiring and self._retiring[0].closed:
            self._keep_findings(self._retiring.popleft(), perf_counter)

    # What the runners tell it

    def has_room(self, worker: Worker[BrainHost]) -> bool:
        """Whether a question that joined the worker's queue now would be begun within two ticks, and in time."""
        if not (queue := self._queues.get(worker)):
            return True
        while queue and queue[0].done:
            call = queue.popleft()
            if not (call.cancelled or call.error):
                took = call.finished - call.started
                self._mean_seconds += (took - self._mean_seconds) * (0.2 if self._mean_seconds else 1)
        if not self._mean_seconds:
            return len(queue) < _FIRST_QUEUE
        deadline = self.spec.slot.deadline
        slack = deadline.ms / 1000 - 1.25 * self._mean_seconds if deadline else math.inf
        waiting = len(queue) * self._mean_seconds
        return not queue or (waiting <= slack and (len(queue) == 1 or waiting <= 2 / self.world.tick_rate))

    def submitted(self, worker: Worker[BrainHost], call: Call[Reply]) -> None:
        if worker is self._trial:
            # A cheap brain's answer lands on the tick of its question. A tick waits for one such answer at most.
            if self._trial_waited != self.world.tick:
                self._trial_waited = self.world.tick
                call.wait(CHEAP_SECONDS)
        elif self.spec.slot.each and not self.mode.virtual:
            self._queues.setdefault(worker, deque()).append(call)

    def answered(self, worker: Worker[BrainHost], reply: Reply) -> None:
        if worker is self._trial:
            self._judge_trial(reply)
        elif self.executor == "process" and (reply.spent or self._code or self._renewals):
            self._renew(worker, reply.spent)

    def ran_inline(self, seconds: float, starting: bool = False) -> None:
        """A call has taken this long inside the tick."""
        if starting and not (self.probation or self.mode.virtual or self.spec.slot.executor):
            self.probation = None if self.spec.brain.reads_keys else Probation(self.world.tick_rate)
        if self.probation and self.probation.judge(seconds, self.world.tick) == "slow":
            self._move_out_of_the_tick()

    def wasted(self, seconds: float, cause: str) -> None:
        """A question has failed after this long. Under the virtual clock that could go on for hours."""
        self._wasted += seconds
        if self.mode.virtual and self.stats.only_failed and self._wasted > self.spec.slot.limits.seconds:
            raise RunError(f"{self.stats.name} never answered in {self._wasted:.0f} s of thinking: {cause}")

    # The end

    def collect_findings(self, until: Until) -> None:
        """Never waits past `until`. It then tells the workers to end."""
        runners, self.runners = [*self._retiring, *self.runners.values()], {}
        self._retiring.clear()
        for runner in runners:
            self._keep_findings(runner, until)
        if runners and (note := self._why_nothing_landed()):
            self.stats.note(note)
        # Even if another slot has used the time up, a worker must get to flush its files.
        patience = min(base.EXIT_SECONDS, max(base.CANCEL_SECONDS, until() - perf_counter()))
        for worker in self._workers():
            worker.close(patience, wait=False)

    def join(self) -> None:
        for worker in self._workers():
            worker.join()
        # An engine is a cycle, and the collector may close a file in one before it flushes the file's buffer.
        self.host.close()

    def report(self) -> dict[str, Any]:
        return {"brain": self.spec.label, "executor": self.executor, **self.stats.report()}

    def failure(self) -> str | None:
        """Why the run counts as failed, if this brain only ever failed."""
        who = f'the {self._role} in slot "{self.spec.name}"'
        return f"{who} only ever failed: {self.stats.last_fault}" if self.stats.only_failed else None

    def _workers(self) -> list[Worker[BrainHost]]:
        return [*self._loads, *self._former, *([self._trial] if self._trial else [])]

    def _least_loaded(self) -> Worker[BrainHost]:
        worker = min(self._loads, key=self._loads.__getitem__, default=None)
        slot = self.spec.slot
        if worker is None or (self._loads[worker] and len(self._loads) < max(slot.workers, slot.in_flight)):
            limits = slot.patient_limits()
            if self.executor == "thread":
                worker = ThreadWorker(BrainHost(), seconds=limits.seconds)
            else:
                from .worker.process import ProcessWorker

                make = functools.partial(BrainHost, own_process=True)
                worker = ProcessWorker(make, seconds=limits.seconds, memory_mb=limits.memory_mb)
        self._loads[worker] = self._loads.get(worker, 0) + 1
        return worker

    def _judge_trial(self, reply: Reply) -> None:
        assert self.probation and self._trial
        verdict = self.probation.judge(reply.seconds, self.world.tick)
        if verdict == "slow" or reply.fault == "hang":
            self._move_out_of_the_tick()
        elif verdict == "cheap" and all(runner.idle for runner in (*self.runners.values(), *self._retiring)):
            self._trial.close(wait=False)
            self._former.append(self._trial)
            self._trial = None
            for runner in self.runners.values():
                runner.place(None)

    def _move_out_of_the_tick(self) -> None:
        # The keys do not reach a process, and this may be the brain that has claimed some.
        # But on a thread it could draw from the game's global generators, and the run would not replay.
        needs_keys = self.mode.keys.claimed and not self.world.global_random.used
        self.executor = "thread" if needs_keys else "process"
        self.stats.note(
            f"it is too slow to run inside the tick, and starts afresh in a {self.executor};"
            f" give its slot `executor: {self.executor}` to begin there"
        )
        self._former += [self._trial] if self._trial else []
        self.probation = self._trial = None
        for runner in self.runners.values():
            runner.restart_elsewhere(self._least_loaded())

    def _renew(self, worker: Worker[BrainHost], spent: bool) -> None:
        """Replace a process that is spent, or under `--watch` all of them once their code has been saved."""
        saved = self._code.saved() if self._code and not self._renewals else ""
        due: Iterable[Any] = (
            self._loads if saved else [worker] if spent and worker not in self._renewals else ()
        )
        for one in due:
            recipes = {
                runner.number: runner.recipe for runner in self.runners.values() if runner.worker is one
            }
            self._renewals[one] = one.replace(functools.partial(BrainHost.with_brains, recipes)), saved
        for one, (call, files) in list(self._renewals.items()):
            if self.mode.clock.is_due(call):
                del self._renewals[one]
                if files:
                    cause = str(call.error).rpartition("its process: ")[2]
                    self.stats.reload_error = NOT_RELOADED + cause if call.error else ""
                    self.stats.note(self.stats.reload_error or f"reloaded {files}")

    def _keep_findings(self, runner: BrainRunner, until: Until) -> None:
        if not (findings := runner.wait_until_closed(until)):
            return
        kept = self.stats.findings
        if runner.key is None and not kept:
            kept.update(findings)
            return
        # Elements of a list may have had the same index, one after another.
        key = runner.name if runner.key is None else str(runner.key)
        kept[f"{key}#{len(kept)}" if key in kept else key] = findings

    def _why_nothing_landed(self) -> str | None:
        stats, deadline = self.stats, self.spec.slot.deadline
        if stats.landed or not stats.requests or stats.only_failed or not self.spec.slot.actuators:
            return None
        if deadline and stats.missed:
            return f"no answer met its deadline of {deadline.ms:g} ms, so this {self._role} never played"
        if stats.stale:
            return f"every answer was stale before it landed, so this {self._role} never played"
        long_enough = self.world.tick >= self.world.tick_rate / 4
        return (
            f"no answer landed before the run ended, so this {self._role} never played"
            if long_enough
            else None
        )
