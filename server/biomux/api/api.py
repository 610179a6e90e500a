"""The services, and the guard and job queue that every transport's calls share."""

from biomux.api.guard import Guard, Method
from biomux.api.job_queue import JobQueue
from biomux.api.memory_budget import MemoryBudget
from biomux.api.outcomes import Outcomes
from biomux.api.services.access import AccessService
from biomux.api.services.events import EventService
from biomux.api.services.galleries import GalleryService
from biomux.api.services.recognition import RecognitionService
from biomux.api.services.status import ServerState, StatusService
from biomux.api.services.subjects import SubjectService
from biomux.api.sessions import Sessions
from biomux.engine.engine import Engine
from biomux.sdk import Image
from biomux.security.audit import AuditLog
from biomux.security.authentication import Authenticator
from biomux.settings import CORES, Settings


class Api:
    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        authenticator: Authenticator,
        audit: AuditLog,
        state: ServerState,
    ) -> None:
        # With Triton the threads mostly wait, and more of them make larger batches.
        threads, memory = 64 if settings.triton else min(CORES, 4) + 2, MemoryBudget(settings.memory_mb << 20)
        self.memory, self.traits = memory, list(engine.media)
        self.jobs = JobQueue(threads, settings.max_queue, memory)
        self.outcomes = Outcomes(settings.slow_call_seconds)
        self.guard = Guard(settings, authenticator, audit, self.jobs, memory, engine.gallery_of_token)
        sessions = Sessions(self.jobs, memory, settings, lambda trait: engine.media.get(trait) is Image)
        self._events = EventService(engine, self.jobs, audit, settings.database_timeout_seconds)
        self.services = {
            "biomux.v1.RecognitionService": RecognitionService(engine, sessions),
            "biomux.v1.SubjectService": SubjectService(engine, sessions),
            "biomux.v1.GalleryService": GalleryService(engine, self.jobs),
            "biomux.v1.EventService": self._events,
            "biomux.v1.AccessService": AccessService(authenticator.keys, audit, self.jobs),
            "biomux.v1.StatusService": StatusService(engine, self.jobs, state),
        }

    def end_feeds(self) -> None:
        self._events.closing = True

    def method(self, rpc: str) -> Method:
        """A transport must call it through `guard`."""
        found: Method = next(getattr(each, rpc) for each in self.services.values() if hasattr(each, rpc))
        return found
