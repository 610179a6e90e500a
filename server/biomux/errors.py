"""Everything that Biomux raises on purpose."""


class BiomuxError(Exception):
    """A failure with a stable UPPER_SNAKE `reason` for programs and a sentence for people."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


class Unusable(BiomuxError):
    """A capture that gives no template. The message tells the person at the sensor what to do."""


class InvalidRequest(BiomuxError):
    """The caller asked for something that can never work."""


class NotFound(BiomuxError):
    """The named gallery, subject or key does not exist."""


class AlreadyExists(BiomuxError):
    """The name is taken."""


class NotConfigured(BiomuxError):
    """The request is sound, but the operator must change something first."""


class Conflict(BiomuxError):
    """The request is sound, but what is stored stands against it."""


class Locked(BiomuxError):
    """The subject failed too many verifications, and must be unlocked."""


class Unavailable(BiomuxError):
    """Something that Biomux depends on is down. A retry may work."""


class Overloaded(BiomuxError):
    """A queue is full. A later retry may work."""


class PluginFailed(BiomuxError):
    """A plugin threw, or broke its contract."""


class Unauthenticated(BiomuxError):
    """The call has no valid key."""


class TimedOut(BiomuxError):
    """The caller went silent."""


class Cancelled(BiomuxError):
    """The caller has gone."""

    def __init__(self) -> None:
        super().__init__("CANCELLED", "The call was broken off.")


class Forbidden(BiomuxError):
    """The key is valid, but its role or its galleries don't allow the call."""


def require(holds: bool, message: str) -> None:
    if not holds:
        raise InvalidRequest("BAD_ARGUMENT", f"Invalid request: {message}.")
