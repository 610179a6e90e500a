"""When a feed goes on from its cursor."""

import logging
from dataclasses import dataclass

from biomux_client.errors import CallError

RESUME_SECONDS = 1.0
_PASSING = ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED")

log = logging.getLogger(__name__)


@dataclass
class Resumption:
    address: str
    _begun: bool = False
    _away: bool = False

    def heard(self) -> None:
        if self._away:
            log.warning("The feed from %s is back.", self.address)
        self._begun, self._away = True, False

    def bear(self, error: CallError) -> None:
        """Raises unless the feed has begun, and the fault may pass."""
        if not self._begun or error.code.name not in _PASSING:
            raise error
        if not self._away:
            log.warning("The feed from %s broke off, and is tried again each second. %s", self.address, error)
        self._away = True
