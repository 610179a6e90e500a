"""What a server does between calls, so that no call waits for it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from biomux.api.access import TRUST_SECONDS, Access
from biomux.errors import BiomuxError
from biomux.gallery.store import Store
from biomux.settings import Settings

AUDIT_SECONDS = 1.0
ERASURE_SECONDS = 2.0
TIDY_SECONDS = 3600.0

log = logging.getLogger(__name__)


async def keep_up(settings: Settings, store: Store, access: Access) -> None:
    """Runs until it is cancelled."""
    try:
        await asyncio.gather(
            _every(TRUST_SECONDS / 2, "Reading the keys", access.refresh),
            _every(AUDIT_SECONDS, "Writing the audit log", partial(asyncio.to_thread, store.audit.flush)),
            _every(ERASURE_SECONDS, "Erasing", partial(asyncio.to_thread, store.finish_erasures)),
            _every(TIDY_SECONDS, "Tidying", partial(asyncio.to_thread, store.tidy, settings.audit_days)),
        )
    finally:
        try:
            store.audit.flush()
            store.database.purge_if_owed()
        except BiomuxError as error:
            log.error("The last upkeep failed: %s", error)


async def _every(seconds: float, name: str, job: Callable[[], Awaitable[None]]) -> None:
    failing = False
    while True:
        try:
            await job()
            failing = False
        except Exception as error:
            if not failing:
                log.error("%s failed: %s", name, error, exc_info=not isinstance(error, BiomuxError))
            failing = True
        await asyncio.sleep(seconds)
