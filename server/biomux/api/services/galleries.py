"""GalleryService."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial

from google.protobuf.empty_pb2 import Empty

from biomux.api.guard import CALLER
from biomux.api.job_queue import JobQueue
from biomux.api.messages import timestamp
from biomux.api.services.paging import page
from biomux.engine.engine import Engine
from biomux.errors import InvalidRequest
from biomux.names import gallery_id, parse_gallery
from biomux.storage.values import Gallery, Policy
from biomux_client.v1 import galleries_pb2 as pb

_SETTINGS = [field.name for field in fields(Policy)]
_CHANGEABLE = [name for name in _SETTINGS if name != "bundle"]


@dataclass(frozen=True)
class GalleryService:
    engine: Engine
    jobs: JobQueue

    async def CreateGallery(self, request: pb.CreateGalleryRequest) -> pb.Gallery:
        policy = _with_fields(request.gallery, _SETTINGS, Policy())
        return _gallery(
            await self.jobs.run(self.engine.galleries.create, gallery_id(request.gallery_id), policy)
        )

    async def GetGallery(self, request: pb.GetGalleryRequest) -> pb.Gallery:
        return _gallery(await self.jobs.run(self.engine.galleries.get, parse_gallery(request.name)))

    async def ListGalleries(self, request: pb.ListGalleriesRequest) -> pb.ListGalleriesResponse:
        fetch = partial(self.engine.galleries.page, among=CALLER.get().galleries)
        galleries, token = await self.jobs.run(lambda: page(fetch, request.page_size, request.page_token))
        return pb.ListGalleriesResponse(galleries=map(_gallery, galleries), next_page_token=token)

    async def UpdateGallery(self, request: pb.UpdateGalleryRequest) -> pb.Gallery:
        paths = list(request.update_mask.paths) or [
            name for name in _CHANGEABLE if getattr(request.gallery, name)
        ]
        paths = _CHANGEABLE if paths == ["*"] else paths

        def change(policy: Policy) -> Policy:
            same = {"bundle"} if request.gallery.bundle == policy.bundle else set()
            if fixed := set(paths) - set(_CHANGEABLE) - same:
                raise InvalidRequest(
                    "BAD_MASK", f"{min(fixed)!r} can't be changed. These can: {', '.join(_CHANGEABLE)}."
                )
            return _with_fields(request.gallery, paths, policy)

        return _gallery(
            await self.jobs.run(self.engine.galleries.update, parse_gallery(request.gallery.name), change)
        )

    async def DeleteGallery(self, request: pb.DeleteGalleryRequest) -> Empty:
        name = parse_gallery(request.name, default="")
        await self.jobs.run(partial(self.engine.galleries.delete, name, force=request.force))
        return Empty()


def _with_fields(message: pb.Gallery, names: Iterable[str], policy: Policy) -> Policy:
    """A field that is named but empty goes back to its default."""
    return replace(policy, **{name: getattr(message, name) or getattr(Policy(), name) for name in names})


def _gallery(gallery: Gallery) -> pb.Gallery:
    return pb.Gallery(
        name=f"galleries/{gallery.name}",
        subject_count=gallery.subject_count,
        revision=gallery.revision,
        create_time=timestamp(gallery.create_time),
        **asdict(gallery.policy),
    )
