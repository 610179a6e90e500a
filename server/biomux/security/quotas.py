"""How often one key may call, and how often a sensor's searches may fail. Each worker counts for itself."""

import math
import time

from biomux.errors import Overloaded
from biomux.security.api_keys import Principal
from biomux.security.roles import Role
from biomux.settings import Settings

BURST_SECONDS = 2


class Allowance:
    """A token bucket that may go into debt, so that work which was let in all at once is still paid for."""

    def __init__(self, per_second: float, most: float) -> None:
        self._per_second, self._most = per_second, max(most, 1)
        self._left, self._counted_at = self._most, time.monotonic()

    def wait_seconds(self) -> float:
        now = time.monotonic()
        self._left = min(self._left + (now - self._counted_at) * self._per_second, self._most)
        self._counted_at = now
        return max(1 - self._left, 0) / self._per_second

    def spend(self) -> None:
        self.wait_seconds()
        self._left -= 1

    def take(self) -> bool:
        if allowed := not self.wait_seconds():
            self._left -= 1
        return allowed


class Quota:
    """Of one key. A match pays back no failure, or one enrolled face would buy any number of guesses."""

    def __init__(self, settings: Settings, principal: Principal) -> None:
        self._is_sensor = principal.role is Role.SENSOR
        self._rate = settings.sensor_calls_per_second if self._is_sensor else settings.calls_per_second
        self._calls = Allowance(self._rate, BURST_SECONDS * self._rate)
        self._failures = Allowance(
            settings.failed_searches_per_minute / 60, settings.failed_searches_per_minute
        )

    def admit(self, *, search: bool) -> None:
        if not self._calls.take():
            raise Overloaded("RATE_LIMITED", f"This key may make {self._rate:g} calls a second.")
        if search and (wait := self.search_wait_seconds()):
            raise Overloaded(
                "TOO_MANY_FAILURES",
                f"Too many searches found nobody. Try again in {math.ceil(wait)} seconds.",
            )

    def note_failed_search(self) -> None:
        if self._is_sensor:
            self._failures.spend()

    def search_wait_seconds(self) -> float:
        return self._failures.wait_seconds()
