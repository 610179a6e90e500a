"""AccessService."""

from dataclasses import dataclass
from functools import partial

from google.protobuf.empty_pb2 import Empty

from biomux.api.guard import CALLER
from biomux.api.job_queue import JobQueue
from biomux.api.messages import timestamp
from biomux.api.services.audit_pages import audit_filter, audit_page, gallery_of
from biomux.api.services.paging import page
from biomux.errors import Conflict, Forbidden, InvalidRequest, NotFound, require
from biomux.names import parse_gallery
from biomux.security.api_keys import ApiKeys, Principal, key_name
from biomux.security.audit import AuditLog
from biomux.security.roles import Role
from biomux_client.tags import call_id
from biomux_client.v1 import access_pb2 as pb

_ROLES = {pb.Role.Value(f"ROLE_{role.name}"): role for role in Role}
_PREFIX = "apiKeys/"


@dataclass(frozen=True)
class AccessService:
    keys: ApiKeys
    audit: AuditLog
    jobs: JobQueue

    async def CreateApiKey(self, request: pb.CreateApiKeyRequest) -> pb.ApiKey:
        require(request.role in _ROLES, "role must be ROLE_SENSOR, ROLE_INTEGRATOR or ROLE_ADMIN")
        galleries = dict.fromkeys(parse_gallery(name, default="") for name in request.galleries)
        caller, principal = CALLER.get(), Principal(request.id, _ROLES[request.role], tuple(galleries))
        if not caller.covers(principal):
            raise Forbidden(
                "GALLERY_NOT_ALLOWED",
                f"This key may only make keys that are limited to: {', '.join(caller.galleries)}.",
            )
        return _key(principal, await self.jobs.run(self.keys.create, principal, caller.name))

    async def ListApiKeys(self, request: pb.ListApiKeysRequest) -> pb.ListApiKeysResponse:
        covered = await self.jobs.run(self._covered)
        found, token = page(
            lambda after, size: [each for each in covered if each.name > after][:size],
            request.page_size,
            request.page_token,
        )
        return pb.ListApiKeysResponse(api_keys=map(_key, found), next_page_token=token)

    async def GetOwnApiKey(self, request: pb.GetOwnApiKeyRequest) -> pb.ApiKey:
        return _key(CALLER.get())

    async def RevokeApiKey(self, request: pb.RevokeApiKeyRequest) -> Empty:
        if not request.name.startswith(_PREFIX):
            raise InvalidRequest("BAD_NAME", f'A key\'s name is "apiKeys/ID", not {request.name!r}.')
        name, caller = key_name(request.name.removeprefix(_PREFIX)), CALLER.get()
        if name == caller.name:
            raise Conflict("OWN_KEY", "A key can't revoke itself. Use another admin's key.")
        if name not in [each.name for each in await self.jobs.run(self._covered)]:
            raise NotFound("KEY_NOT_FOUND", f"There is no key named {name!r}.")
        await self.jobs.run(self.keys.revoke, name, caller.name)
        return Empty()

    async def ListAuditEntries(self, request: pb.ListAuditEntriesRequest) -> pb.ListAuditEntriesResponse:
        call = request.call_id and call_id(request.call_id)
        wanted = audit_filter(request, actor=request.actor, action=request.action, call=call)
        await self.jobs.run(self.audit.flush)
        rows, token = await self.jobs.run(audit_page, partial(self.audit.reader.after, wanted), request)
        entries = [
            pb.AuditEntry(
                **{
                    name: getattr(row, name)
                    for name in ("actor", "action", "outcome", "subject", "subject_number", "peer", "repeats")
                },
                time=timestamp(row.time),
                gallery=gallery_of(row, wanted),
                call_ids=row.calls.split(),
            )
            for row in rows
        ]
        return pb.ListAuditEntriesResponse(entries=entries, next_page_token=token)

    def _covered(self) -> list[Principal]:
        return sorted(filter(CALLER.get().covers, self.keys.principals().values()))


def _key(principal: Principal, secret: str = "") -> pb.ApiKey:
    return pb.ApiKey(
        name=_PREFIX + principal.name,
        id=principal.name,
        role=pb.Role.Value(f"ROLE_{principal.role.name}"),
        galleries=[f"galleries/{name}" for name in principal.galleries],
        secret=secret,
    )
