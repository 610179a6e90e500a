"""The roles of API keys."""

from enum import IntEnum, auto


class Role(IntEnum):
    """Each may do all that the one before it may."""

    SENSOR = auto()
    INTEGRATOR = auto()
    ADMIN = auto()

    def __str__(self) -> str:
        return self.name.lower()
