"""Gymnasium and PettingZoo adapters.

Importing this registers `loopengine/Scene-v0`, and `loopengine/NAME-v0` for each installed scene that has an
`env` section.
"""

from typing import TYPE_CHECKING, Any

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'environments need Gymnasium and PettingZoo: in a clone of loopengine, run pip install ".[gym]"',
        name=error.name,
    ) from None

from ..scene import plugins
from ..scene.document import read_file
from .single import SceneEnv
from .vector import SceneVectorEnv

if TYPE_CHECKING:
    from .parallel import ParallelSceneEnv

__all__ = ["ParallelSceneEnv", "SceneEnv", "SceneVectorEnv"]


def __getattr__(name: str) -> Any:
    # Gymnasium's users need not have PettingZoo.
    if name != "ParallelSceneEnv":
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    from .parallel import ParallelSceneEnv

    return ParallelSceneEnv


def _register() -> None:
    entry_point = f"{__name__}:SceneEnv"
    gymnasium.register("loopengine/Scene-v0", entry_point)
    for name, file in plugins.scenes().items():
        if "env" in (document := read_file(file) or {}):
            title = "".join(filter(str.isalnum, name.title()))
            # With a vector entry point `make_vec` takes no `wrappers`, so only scenes that can gain get one.
            vector = f"{__name__}.vector:make_vector_env" if len(document.get("brains") or ()) == 1 else None
            gymnasium.register(
                f"loopengine/{title}-v0", entry_point, vector_entry_point=vector, kwargs={"scene": name}
            )


_register()
