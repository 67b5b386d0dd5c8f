"""The one place where onnxruntime is imported and a model is opened."""

import contextlib
import io
import os
import re
import threading
from pathlib import Path
from typing import Any, Literal

from loopengine import InputError

from .scanning import weights_files

Device = Literal["cpu", "cuda"]
_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_FATAL_ONLY = 4
_SEEDING = threading.Lock()
# A file and line, and then a function's whole signature or only its name.
_PLACE_IN_CPP = re.compile(r"\S+\.(?:cc|h):\d+ (?:(?:\w+ ){0,3}\w+::.*?\)(?: const)?(?: \[with .*?\])?|\w+) ")
_NO_CUDA = (
    "device: cuda was asked for, but onnxruntime's CUDA provider does not start{}. It needs an NVIDIA GPU, "
    'its driver, and `pip install "loopengine[cuda]"`; or set device: cpu'
)


def open_session(model: Path | bytes, device: Device = "cpu", seed: int = 0) -> Any:
    """An `InferenceSession` on one thread that never spins, and that really is on `device`.

    `seed` is for the model's own random operators. A file that is no model raises `InputError`.
    """
    if isinstance(model, Path) and not model.is_file():
        raise InputError(f"there is no model file {model}")
    # Official builds start to send telemetry as they are imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    # The variable does not reach the tracing that Windows builds do.
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    provider = _PROVIDERS[device]
    if device == "cuda":
        if provider not in onnxruntime.get_available_providers():
            raise InputError(_NO_CUDA.format(", as this build has none"))
        with contextlib.redirect_stdout(io.StringIO()):
            onnxruntime.preload_dlls()
    # Left to itself it maps weights files into memory, so a new export over one would end the process with a
    # bus error. Version 1.23, the last for Intel Macs, offers no other way.
    if isinstance(model, Path) and hasattr(options, "add_external_initializers_from_files_in_memory"):
        weights = {name: file.read_bytes() for name, file in weights_files(model).items()}
        if contents := list(weights.values()):
            options.add_external_initializers_from_files_in_memory(
                list(weights), contents, list(map(len, contents))
            )
    try:
        # The seed is the whole process's, and each random operator reads it as the session is made.
        with _SEEDING:
            onnxruntime.set_seed(seed)
            session = onnxruntime.InferenceSession(model, options, [provider], enable_fallback=False)
    except Exception as error:
        if device == "cuda":
            open_session(model)
            raise InputError(_NO_CUDA.format(f" ({reason(error)})")) from None
        name = model if isinstance(model, Path) else "this"
        raise InputError(f"{name} is not an ONNX model that onnxruntime can load: {reason(error)}") from None
    # Without a GPU it lists CUDA as available, and then quietly takes the CPU.
    if session.get_providers()[0] != provider:
        raise InputError(_NO_CUDA.format(""))
    return session


def reason(error: Exception) -> str:
    """An error of onnxruntime's in one line, without its status codes and places in C++."""
    text = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .* failed:", "", str(error))
    text = _PLACE_IN_CPP.sub("", " ".join(text.split()))
    return text[:300]
