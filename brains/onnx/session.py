"""The one place where onnxruntime is imported and a model is opened."""

import contextlib
import io
import os
import re
import sys
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any, Literal

from loopengine import InputError, RunError
from loopengine.plugin import WorkerError

from .model_file import ModelFile, read_model

Device = Literal["cpu", "cuda"]
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_ERRORS, _FATAL_ONLY = 3, 4
_PROCESS_SETTINGS = threading.RLock()
"""Guards onnxruntime's seed and log level, which belong to the whole process."""
_SESSIONS: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()
# A file and line, and then a function's whole signature or only its name.
_PLACE_IN_CPP = re.compile(
    r"\S+\.(?:cc|h):\d+ (?:(?:\S+ ){0,3}?\w+::.*?\)(?: const)?(?: \[with .*?\])?|\w+) "
)
_LOG_DECORATION = re.compile(r"\x1b\[[\d;]*m|\d{4}-[\d\- :.]+\[\w:onnxruntime:.*?\] ")


def open_session(model: ModelFile | Path | bytes, device: Device = "cpu", seed: int = 0) -> Any:
    """An `InferenceSession` that runs on `device` or not at all, with one thread that never spins.

    `seed` is for the model's own random operators. A file that is no model raises `InputError`.
    """
    if not isinstance(model, ModelFile):
        model = read_model(model) if isinstance(model, Path) else ModelFile(model)
    runtime = _import_runtime()
    if device == "cuda":
        return _open_on_cuda(runtime, model, seed)
    try:
        return _open(runtime, model, device, seed)
    except Exception as error:
        name = model.path or "this"
        raise InputError(f"{name} is not an ONNX model that onnxruntime can load: {reason(error)}") from None


def shared_session(model: ModelFile, device: Device) -> Any:
    """`open_session`, but all brains of this process that have the same model get the same session."""
    key = model.content, model.path, tuple(model.weights.items()), device
    session = _SESSIONS.get(key)
    if session is None:
        session = _SESSIONS[key] = open_session(model, device)
    return session


def run_within(seconds: float, session: Any, outputs: list[str], feed: dict[str, Any]) -> Any:
    """Run a model, and stop it after `seconds` with a `WorkerError`."""
    options = _import_runtime().RunOptions()
    timer = threading.Timer(seconds, setattr, (options, "terminate", True))
    timer.start()
    try:
        return session.run(outputs, feed, options)
    except Exception:
        if options.terminate:
            raise WorkerError(
                f"the model did not return within limits.seconds ({seconds:g})", "hang"
            ) from None
        raise
    finally:
        timer.cancel()


def reason(error: Exception | str) -> str:
    """An error of onnxruntime's in one line, without its status codes and places in C++."""
    text = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error))
    return _PLACE_IN_CPP.sub("", " ".join(text.split()))[:300]


def _import_runtime() -> Any:
    # Official builds start to send telemetry as they are imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        advice = "; on Windows it needs the Microsoft Visual C++ Redistributable (2015 or later)"
        raise RunError(
            f"onnxruntime does not load: {error}{advice if sys.platform == 'win32' else ''}"
        ) from None
    # The variable does not reach the tracing that Windows builds do.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _open(runtime: Any, model: ModelFile, device: Device, seed: int, log_level: int = _FATAL_ONLY) -> Any:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    if model.path:
        folder = str(model.path.parent)
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    # By default onnxruntime maps weights files into memory, so a new export over one would end the process
    # with a bus error. Version 1.23, the last for Intel Macs, offers no other way.
    if model.weights and hasattr(options, "add_external_initializers_from_files_in_memory"):
        contents = list(model.weights.values())
        options.add_external_initializers_from_files_in_memory(
            list(model.weights), contents, list(map(len, contents))
        )
    with _PROCESS_SETTINGS:
        runtime.set_default_logger_severity(log_level)
        # Each random operator reads the seed while the session is made.
        runtime.set_seed(seed)
        try:
            return runtime.InferenceSession(
                model.content, options, [_PROVIDERS[device]], enable_fallback=False
            )
        finally:
            runtime.set_default_logger_severity(_FATAL_ONLY)


def _open_on_cuda(runtime: Any, model: ModelFile, seed: int) -> Any:
    why = "this build of onnxruntime has none"
    if _PROVIDERS["cuda"] in runtime.get_available_providers():
        with contextlib.redirect_stdout(io.StringIO()):
            runtime.preload_dlls()
        # Without a GPU, onnxruntime takes the CPU instead, and says why only in the log that its C++ writes.
        with _PROCESS_SETTINGS, tempfile.TemporaryFile() as log:
            standard_error = os.dup(2)
            os.dup2(log.fileno(), 2)
            try:
                session = _open(runtime, model, "cuda", seed, _ERRORS)
                if session.get_providers()[0] == _PROVIDERS["cuda"]:
                    return session
                log.seek(0)
                why = reason(_LOG_DECORATION.sub("", log.read().replace(b"\0", b"").decode(errors="replace")))
            except Exception as error:
                why = reason(error)
            finally:
                os.dup2(standard_error, 2)
                os.close(standard_error)
    open_session(model)  # A broken model is the better explanation.
    raise InputError(
        f"device: cuda was asked for, but onnxruntime's CUDA provider does not start ({why or 'no reason given'}). "
        'It needs an NVIDIA GPU, a driver for CUDA 13, and `pip install ".[cuda]"` in a clone of loopengine; '
        "or set device: cpu"
    )
