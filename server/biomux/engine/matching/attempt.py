"""The unit to which a stated rate, and a failed verification, apply."""

from dataclasses import dataclass


@dataclass(eq=False)
class Attempt:
    """A call, a stream, or one track of a continuous stream."""

    looks: int = 0
    """How often its evidence has been compared."""
    failure_number: int = 0
    """Which of the claimed subject's failures in a row it stands as; 0 if it has not been counted."""
