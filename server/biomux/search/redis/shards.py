"""One gallery's vector sets in Redis. `shard.lua` is the other half; Redis Cluster places the shards."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, NamedTuple

from biomux.errors import Unavailable
from biomux.sdk import Array
from biomux.search.catch_up import Changes, Progress, entries_to_index, shard_of
from biomux.search.redis.vector_transform import transformed
from biomux.settings import MAX_SHARDS
from biomux.storage.redis.connection import EXPIRY_SECONDS, RedisConnection

_SCRIPT = files(__package__).joinpath("shard.lua").read_bytes()
_ATTEMPTS = 10

Listing = list[tuple[int, float]]
"""The subject and cosine of each of a set's nearest elements, the nearest first."""


class Kind(NamedTuple):
    """What the keys of one vector set have in common."""

    trait: str
    space: str
    position: str
    width: int


class ShardState(NamedTuple):
    progress: Progress
    sizes: dict[Kind, int]
    foreign: bool
    """Written with another secret or number of shards."""


@dataclass(frozen=True)
class Shards:
    link: RedisConnection
    gallery: str
    count: int
    secret: bytes
    kinds: dict[int, Collection[Kind]]
    """By shard, the sets that it was last seen to hold. A script must declare each key that it touches."""

    def states(self) -> list[ShardState]:
        return [state for state, _ in self._run(dict.fromkeys(range(self.count), ("search", b"", 0, 0)))]

    def search(
        self, kinds: Sequence[Kind], key: Array, depth: int, effort: int
    ) -> tuple[list[ShardState], list[Listing]]:
        """Each shard's state is of the very moment at which it was searched."""
        probe = transformed(self.secret, kinds[0].space, key)
        request = ("search", probe, depth, max(effort, depth), *map(json.dumps, kinds))
        replies = self._run(dict.fromkeys(range(self.count), request))
        return [state for state, _ in replies], [_listing(each) for _, found in replies for each in found]

    def write(self, changes: Changes) -> dict[int, ShardState]:
        """A shard whose cursor is no longer at the start of the changes ignores them."""
        shards, start, reached, changed, subjects = changes
        removals: dict[int, list[int]] = {shard: [] for shard in shards}
        additions: dict[int, list[str | bytes]] = {shard: [] for shard in shards}
        added: dict[int, set[Kind]] = {shard: set() for shard in shards}
        for number in changed:
            removals[shard_of(number, self.count)].append(number)
        for subject in subjects:
            places, shard = Counter[Kind](), shard_of(subject.number, self.count)
            for trait, position, space, template, *_ in entries_to_index(subject):
                added[shard].add(kind := Kind(trait, space, position, len(template.key)))
                element = (
                    json.dumps(kind),
                    f"{subject.number}:{places[kind]}",
                    transformed(self.secret, space, template.key),
                )
                additions[shard] += element
                places[kind] += 1
        requests = {
            shard: ("write", EXPIRY_SECONDS, start, *reached, len(gone), *gone, *additions[shard])
            for shard, gone in removals.items()
        }
        return {shard: state for shard, (state, _) in zip(shards, self._run(requests, added), strict=True)}

    def put_off_expiry(self) -> None:
        self._run(dict.fromkeys(range(self.count), ("keep", EXPIRY_SECONDS)))

    def erase(self) -> None:
        """Whatever number of shards it was written with."""
        self._run(dict.fromkeys(range(MAX_SHARDS), ("erase",)))

    def _run(
        self, requests: Mapping[int, Sequence[Any]], added: Mapping[int, Collection[Kind]] | None = None
    ) -> list[tuple[ShardState, Any]]:
        """A shard that holds a set which was not declared does nothing, and is asked again."""
        layout = f"{self.count} {hashlib.sha256(b'layout' + self.secret).hexdigest()[:16]}"
        waiting, answers = dict(requests), dict[int, tuple[ShardState, Any]]()

        def queue(pipe: Any) -> None:
            for shard, (action, *arguments) in waiting.items():
                name = f"biomux:search:{{{self.gallery}:{shard}}}"
                kinds = {*self.kinds.get(shard, ()), *(added or {}).get(shard, ())}
                keys = [name, *(f"{name}:{json.dumps(kind)}" for kind in kinds)]
                pipe.execute_command("EVAL", _SCRIPT, len(keys), *keys, action, layout, *arguments)

        for _ in range(_ATTEMPTS):
            for shard, (fields, *found) in zip(list(waiting), self.link.send(queue), strict=True):
                held = {
                    name.decode(): value.decode()
                    for name, value in zip(fields[::2], fields[1::2], strict=True)
                }
                self.kinds[shard] = _sizes(held)
                if found:
                    answers[shard] = _state(held, layout), found[0]
                    del waiting[shard]
            if not waiting:
                return [answers[shard] for shard in requests]
        raise Unavailable("REDIS_UNAVAILABLE", "A shard of the search kept changing.")


def _state(held: Mapping[str, str], layout: str) -> ShardState:
    if held.get("layout", layout) != layout:
        return ShardState(Progress(), {}, foreign=True)
    progress = Progress(int(held.get("cursor", 0)), int(held.get("revision", 0)), held.get("mark", ""))
    return ShardState(progress, _sizes(held), foreign=False)


def _sizes(held: Mapping[str, str]) -> dict[Kind, int]:
    return {Kind(*json.loads(name[1:])): int(size) for name, size in held.items() if name[0] == "="}


def _listing(found: Sequence[bytes]) -> Listing:
    pairs = zip(found[::2], found[1::2], strict=True)
    return [(int(name.partition(b":")[0]), 2 * float(score) - 1) for name, score in pairs]
