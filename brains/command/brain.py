"""A brain that is another program, spoken to in lines of JSON."""

import codecs
import json
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from pydantic import ConfigDict, Field, JsonValue, field_validator

import loopengine
from loopengine import Brain, Decision, InputError, Percept, decision_schema
from loopengine.plugin import WorkerError, jsonable, suggest

from .program import Program, ProgramError, quoted

_SHARE_OF_LIMIT = 0.9
"""A silent program is given up before the engine would end the whole worker, so its standard error is not lost."""
_POLL_SECONDS = 0.05


class Command(Brain):
    """Runs a program, sends it each percept on its standard input, and reads a decision from its standard output."""

    class Settings(loopengine.Settings):
        model_config = ConfigDict(coerce_numbers_to_str=True)

        command: Annotated[tuple[str, ...], Field(min_length=1)]
        """The program and its arguments. No shell reads them."""
        cwd: Path = Path()
        """The folder in which the program runs. By default it is the folder of the file that names the brain."""
        options: dict[str, JsonValue] = {}  # noqa: RUF012
        """The program's own settings, which it gets at `setup`."""
        show_stderr: bool = False
        """Pass on the program's standard error as it comes, and not only after a fault."""

        @field_validator("command", mode="before")
        @classmethod
        def _is_a_list(cls, command: Any) -> Any:
            if isinstance(command, str):
                raise ValueError(
                    f"give the program and its arguments as a list: [{', '.join(command.split())}]"
                )
            return command

    settings: Settings
    external = True
    _program: Program | None = None

    def setup(self) -> None:
        settings, context = self.settings, self.context
        name, *arguments = settings.command
        if not settings.cwd.is_dir():
            raise InputError(f"cwd: there is no folder {settings.cwd}")
        # Windows would look for the program in our own folder, and would find no .cmd file.
        file = settings.cwd.absolute() / name
        local = shutil.which(str(file)) or shutil.which(file.name, path=str(file.parent))
        found = local if os.path.dirname(name) else shutil.which(name) or local  # noqa: PTH120  Path drops "./".
        if not found:
            raise InputError(f'there is no executable program "{name}" on the PATH or in {settings.cwd}')
        try:
            program = Program([found, *arguments], settings.cwd, settings.show_stderr)
        except (OSError, ValueError) as error:
            raise InputError(f'cannot start "{name}": {getattr(error, "strerror", error)}') from None
        self.close()
        self._program = program
        self._unanswered: tuple[int, float] | None = None
        """The tick of the `think` that the program has yet to answer, and when it was sent."""
        program.tell(
            _line(
                call="setup",
                slot=context.slot,
                key=context.key,
                game=context.game,
                game_settings=context.game_settings,
                tick_rate=context.tick_rate,
                virtual=context.virtual,
                sensors={name: field.summary for name, field in context.sensors.items()},
                actuators={name: field.summary for name, field in context.actuators.items()},
                schema=decision_schema(context),
                options=settings.options,
            )
        )

    def reset(self, seed: int) -> None:
        if not self._program:
            self.setup()
        assert self._program
        self._seed = seed
        # Every language holds 31 bits exactly.
        self._program.tell(_line(call="reset", seed=seed % 2**31))

    def think(self, percept: Percept) -> Decision | None:
        if not self._program:
            self.reset(self._seed)
        program, request = self._program, self.request
        assert program
        try:
            # The answer to a cancelled request still comes, and is dropped here.
            self._wait_for_answer(program)
            if request.cancelled:
                return None
            due_ms = request.due and max(0, round((request.due - time.perf_counter()) * 1000, 1))
            timing = {"tick": percept.tick, "asked": request.asked, "lands": request.lands, "due_ms": due_ms}
            program.ask(_line(call="think", **timing, percept=percept))
            self._unanswered = percept.tick, time.monotonic()
            return self._wait_for_answer(program)
        except (ProgramError, TimeoutError) as error:
            self._program = None
            stderr = program.stop(politely=False)
            message = f"`{' '.join(self.settings.command):.80}` {error}"
            message += f"; its standard error ends:\n{_printable(stderr)}" if stderr else ""
            raise WorkerError(message, "hang" if isinstance(error, TimeoutError) else "crash") from None

    def cancel(self) -> None:
        if program := self._program:
            program.wake()

    def close(self) -> None:
        program, self._program = self._program, None
        if program:
            program.stop()

    def files(self) -> Sequence[Path]:
        """The arguments that name files, and the program itself if it lies in `cwd` and is no link to elsewhere."""
        folder = self.settings.cwd.resolve()
        program, *arguments = (folder / word for word in self.settings.command)
        own = [program] if program.resolve().is_relative_to(folder) else []
        return [file for file in (*own, *arguments) if os.path.isfile(file)]  # noqa: PTH113  It never raises.

    def reload(self) -> None:
        self.setup()
        self.reset(self._seed)

    def _wait_for_answer(self, program: Program) -> Decision | None:
        """The answer that the program owes. None if it owes none, or once the request is cancelled."""
        limit = self.context.limit_seconds
        while self._unanswered and not self.request.cancelled:
            tick, sent = self._unanswered
            left = sent + limit * _SHARE_OF_LIMIT - time.monotonic()
            if (line := program.answer(min(max(left, 0), _POLL_SECONDS))) is not None:
                self._unanswered = None
                return _decision(line, tick)
            if left <= 0:
                raise TimeoutError(
                    f"did not answer within limits.seconds ({limit:g}); "
                    "it must read its input, end each answer with a newline, and flush its output"
                )
        return None


def _line(**message: Any) -> bytes:
    """ASCII only, so that it reads the same in any encoding that the program may assume."""
    return json.dumps(jsonable(message)).encode()


def _number(text: str) -> float:
    """JSON has one kind of number, so `1.0` is an integer too. An integer does for a float everywhere."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


_decode = msgspec.json.Decoder(dict[str, Any] | None, float_hook=_number).decode


def _decision(line: bytes, tick: int) -> Decision | None:
    """A line that is no decision may be a stray print with the answer behind it, so it ends the program."""
    try:
        answer = _decode(line.removeprefix(codecs.BOM_UTF8))
        if answer is None:
            return None
        if (echoed := answer.pop("tick", tick)) != tick:
            raise ValueError(f"it is for tick {echoed!r:.20}, but tick {tick} was asked")
        if unknown := [key for key in answer if key not in Decision.__struct_fields__]:
            raise ValueError(
                f"there is no field {unknown[0]!r:.40}{suggest(unknown[0][:40], Decision.__struct_fields__)}"
            )
        return msgspec.convert(answer, Decision, str_keys=True)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ProgramError(
            f"printed {quoted(line)}, which is no decision ({error}); logs belong on standard error"
        ) from None


def _printable(text: str) -> str:
    """`text` without the control characters that a terminal would act on."""
    return "".join(letter for letter in text if letter.isprintable() or letter in "\n\t")
