"""The Python client of Biomux. Replies are the messages of the `biomux.v1` protos."""

from biomux_client import captures
from biomux_client.aio import AsyncClient
from biomux_client.errors import CallError, SourceError
from biomux_client.sync import Client
from biomux_client.tags import tagged
from biomux_client.v1.captures_pb2 import Capture
from biomux_client.v1.decisions_pb2 import Decision, Interim, Liveness, Outcome
from biomux_client.v1.events_pb2 import Event
from biomux_client.v1.subjects_pb2 import EnrollOutcome, EnrollResponse

__all__ = [
    "AsyncClient",
    "CallError",
    "Capture",
    "Client",
    "Decision",
    "EnrollOutcome",
    "EnrollResponse",
    "Event",
    "Interim",
    "Liveness",
    "Outcome",
    "SourceError",
    "captures",
    "tagged",
]
