"""Settings of games and brains."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """A pydantic model that is frozen, and refuses unknown keys and NaN.

    A field of type `pathlib.Path` is taken relative to the file that sets it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Configurable:
    """Holds `settings`, an instance of the nested `Settings` class: any pydantic model."""

    Settings: Any = Settings
    settings: Any

    def __init__(self, **settings: Any) -> None:
        if settings or not hasattr(self, "settings"):
            self.settings = self.Settings(**settings)

    @classmethod
    def create(cls, settings: BaseModel, **attributes: Any) -> Self:
        """Make an instance. `settings` and `attributes` are set before its `__init__`, which gets no arguments."""
        made = cls.__new__(cls)
        for name, value in {**attributes, "settings": settings}.items():
            setattr(made, name, value)
        cls.__init__(made)
        return made
