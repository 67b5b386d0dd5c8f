"""A small game, and brains that misbehave on request."""

import asyncio
import atexit
import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from loopengine import Action, Brain, Decision, Game, Settings, ThinkError


@dataclass
class Unit:
    push: int = 0
    x: int = 0


@dataclass
class State:
    tick: int = 0
    push: int = 0
    trail: list[int] = field(default_factory=list)
    units: dict[str, Unit] = field(default_factory=lambda: {"a": Unit(), "b.c": Unit()})

    @property
    def lap(self):
        return self.tick // 4

    @property
    def odd(self):
        return self.tick % 2 == 1


class Reverse(Action):
    def act(self, state, progress):
        state.push = -2


class Cart(Game):
    actions = {"reverse": Reverse}  # noqa: RUF012

    class Settings(Settings):
        until: int | None = None
        breaks_at: int | None = None

    def reset(self, seed):
        self.state = State()

    def step(self, dt):
        state = self.state
        if state.tick == self.settings.breaks_at:
            raise ZeroDivisionError("the game broke")
        state.tick += 1
        state.trail.append(state.push)
        for unit in state.units.values():
            unit.x += unit.push
        if state.tick == 3:
            del state.units["a"]
            state.units.update({f"new{n}": Unit() for n in range(5)})

    def over(self):
        return self.state.push == self.settings.until

    def result(self):
        return {"trail": self.state.trail, "units": {key: unit.x for key, unit in self.state.units.items()}}


class Echo(Brain):
    """Pushes 100 plus the tick that it was asked on."""

    def think(self, percept):
        return Decision(set={"push": 100 + percept.tick})


class Thrifty(Brain):
    """Answers with one mapping, which it keeps changing."""

    def setup(self):
        self.writes = {}

    def observe(self, percept):
        self.writes["push"] = 100 + percept.tick

    def think(self, percept):
        return Decision(set=self.writes)


class Planner(Brain):
    def think(self, percept):
        return Decision(plan=["reverse"])


class Fixed(Brain):
    class Settings(Settings):
        push: int = -1

    def think(self, percept):
        return Decision(set={"push": self.settings.push})

    def report(self):
        return {"pid": os.getpid()}


class Dice(Brain):
    def reset(self, seed):
        self.random, self.seen = random.Random(seed), 0

    def observe(self, percept):
        self.seen += 1

    def think(self, percept):
        if self.random.random() < 0.1:
            raise ValueError("unlucky")
        return Decision(set={"push": self.random.randrange(100) + self.seen})


class Watcher(Brain):
    def reset(self, seed):
        self.ticks = []

    def observe(self, percept):
        self.ticks.append(percept.tick)

    def report(self):
        return {"ticks": self.ticks}


class Faulty(Brain):
    """Misbehaves, or with `once`, only until that file exists, and then pushes 7."""

    class Settings(Settings):
        how: str
        once: Path | None = None
        pid_file: Path | None = None
        solver: bool = False
        """Start a process, and write its id instead."""

    def setup(self):
        if self.settings.how == "start":
            raise OSError("no licence")

    def think(self, percept):
        once, how = self.settings.once, self.settings.how
        if once and once.exists():
            return Decision(set={"push": 7})
        if once:
            once.touch()
        pid = os.getpid()
        if self.settings.solver:
            pid = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid
        if self.settings.pid_file:
            self.settings.pid_file.write_text(f"{pid}\n")
        print("noise")
        hoard = []
        while how in ("hang", "hoard") or (how == "polite" and not self.request.cancelled):
            hoard.append(b"x" * (how == "hoard") * 5_000_000)
            time.sleep(0.01)
        if how == "gil":
            sum(range(10**12))
        if how == "slow":
            time.sleep(0.05)
        if how == "raise":
            raise ValueError("boom")
        if how == "shrug":
            raise ThinkError("no answer set")
        if how == "exit":
            os._exit(3)
        if how == "quit":
            raise SystemExit(4)
        if how == "cancelled":
            raise asyncio.CancelledError
        if how == "kill":
            os.kill(os.getpid(), getattr(signal, "SIGKILL", 9))
        return {"trespass": Decision(set={"push": 1, "tick": 0}), "junk": 5}.get(
            how, Decision(set={"push": 1})
        )


class Leaky(Brain):
    def think(self, percept):
        self.request.spent = True
        self.first = getattr(self, "first", percept.tick)
        return Decision(set={"push": 7 if self.first else 1})


class Diarist(Brain):
    """Never flushes or closes its file."""

    class Settings(Settings):
        file: Path
        nap: float = 0

    def setup(self):
        self.diary = self.settings.file.open("w")
        atexit.register(self.settings.file.with_suffix(".bye").touch)

    def think(self, percept):
        self.diary.write("thought")
        self.settings.file.with_suffix(".began").touch()
        time.sleep(self.settings.nap)


class Logger(Diarist):
    def observe(self, percept):
        self.diary.write(f"{percept.tick} ")

    def think(self, percept):
        pass


class Sleeper(Diarist):
    def report(self):
        return {"slept": True}


class Awaiting(Brain):
    async def think(self, percept):
        pass
