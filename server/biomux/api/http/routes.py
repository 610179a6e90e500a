"""The HTTP routes, as the protos declare them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from google.protobuf import descriptor_pool

from biomux.errors import InvalidRequest, NotFound
from biomux_client.v1 import http_pb2

_VARIABLE = re.compile(r"\{([\w.]+)(?:=([^}]+))?\}")
_PARAMETERS = {"galleries": "gallery", "subjects": "subject", "apiKeys": "apiKey"}


class WrongMethod(InvalidRequest):
    def __init__(self, allowed: Sequence[str]) -> None:
        super().__init__("WRONG_METHOD", f"This path takes {' or '.join(allowed)}.")
        self.allowed = allowed


def no_such_route() -> NotFound:
    return NotFound("NO_SUCH_ROUTE", "There is nothing at this path. /docs lists the routes.")


@dataclass(frozen=True)
class Route:
    rpc: Any
    """Its descriptor."""
    method: str
    path: str
    """As OpenAPI writes it, such as "/v1/galleries/{gallery}:identify"."""
    pattern: re.Pattern[str]
    fields: Mapping[str, str]
    """Those that the path sets, such as {"config.gallery": "galleries/{gallery}"}."""
    body: str

    @property
    def has_verb(self) -> bool:
        return ":" in self.path

    @property
    def is_unary(self) -> bool:
        return not self.rpc.server_streaming


def routes_of(service_names: Iterable[str]) -> list[Route]:
    services = map(descriptor_pool.Default().FindServiceByName, service_names)
    return [_route(rpc) for service in services for rpc in service.methods]


def find(routes: Sequence[Route], method: str, raw_path: str) -> tuple[Route, dict[str, str]]:
    """With the path's parameters. It is matched while still encoded, so that an id may hold "/" and ":"."""
    fitting = [(route, match) for route in routes if (match := route.pattern.fullmatch(raw_path))]
    fitting = [each for each in fitting if each[0].has_verb] or fitting
    if not fitting:
        raise no_such_route()
    for route, match in fitting:
        if route.method == method:
            try:
                return route, {
                    name: unquote(text, errors="strict") for name, text in match.groupdict().items()
                }
            except UnicodeError:
                raise InvalidRequest("BAD_NAME", "The path is not percent-encoded UTF-8.") from None
    raise WrongMethod([route.method for route, _ in fitting])


def _route(rpc: Any) -> Route:
    rule, fields = rpc.GetOptions().Extensions[http_pb2.http], {}

    def spelled_out(variable: re.Match[str]) -> str:
        if variable[2]:
            fields[variable[1]] = re.sub(
                r"(\w+)/\*", lambda part: f"{part[1]}/{{{_PARAMETERS[part[1]]}}}", variable[2]
            )
        else:
            fields[variable[1]] = f"{{{variable[1].rpartition('.')[2].removesuffix('_id')}}}"
        return fields[variable[1]]

    path = _VARIABLE.sub(spelled_out, getattr(rule, method := rule.WhichOneof("pattern")))
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path)
    return Route(rpc, method.upper(), path, re.compile(pattern), fields, rule.body)
