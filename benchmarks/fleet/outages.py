"""Every storage and network fault, by name and in the order in which they are played."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import TypeVar

from benchmarks.fleet import damage, erasure, kills, partitions, pooler, redis_faults, restores, rig
from benchmarks.fleet.rig import Fleet, Site
from benchmarks.fleet.scene import Figures, Length, Scene, play

T = TypeVar("T")

ON_FLEET: dict[str, Callable[[Scene[Fleet]], Figures]] = {
    "replica": kills.replica,
    "redis_slot_moved": redis_faults.slot_moved,
    "redis_slot_split": redis_faults.slot_split,
    "redis_seed": redis_faults.seed_killed,
    "redis_primary": redis_faults.primary_killed,
    "redis_data": redis_faults.flushed,
    "postgresql": kills.postgresql,
    "triton": kills.triton,
    "damaged_row": damage.damaged_row,
    "swapped_key_redis": partial(damage.swapped_key, 0),
    "swapped_key_memory": partial(damage.swapped_key, 1),
    "rewrite": erasure.rewrite,
    "restore": partial(restores.older, restores.by_recreating),
    "restore_clean": partial(restores.older, restores.by_cleaning),
    "restore_caught_up": partial(restores.caught_up, restores.by_cleaning, 0),
    "restore_overtaken": partial(restores.caught_up, restores.by_cleaning, 2),
    "pgbouncer": pooler.pgbouncer,
}
ON_EMBEDDED: dict[str, Callable[[Scene[Site]], Figures]] = {
    **{f"embedded_{kill}": kills.in_mid_write for kill in (1, 2, 3)},
    "embedded_damaged_row": damage.damaged_row,
    "embedded_swapped_key": partial(damage.swapped_key, 0),
    "embedded_long_reader": erasure.long_reader,
    "embedded_rewrite": erasure.rewrite,
    "embedded_restore": partial(restores.older, restores.by_backup_api),
    "embedded_restore_caught_up": partial(restores.caught_up, restores.by_backup_api, 0),
    "embedded_restore_overtaken": partial(restores.caught_up, restores.by_backup_api, 2),
}
NAMES = (*ON_FLEET, *partitions.CUTS, *ON_EMBEDDED)


def run(length: Length, names: Collection[str]) -> Figures:
    def chosen(faults: Mapping[str, T]) -> dict[str, T]:
        return {name: fault for name, fault in faults.items() if name in names}

    found: dict[str, Figures] = {}
    if on_fleet := chosen(ON_FLEET):
        with rig.fleet() as fleet:
            found |= play(fleet, length, on_fleet)
    if cuts := chosen(partitions.CUTS):
        found |= partitions.run(length, list(cuts))
    if on_embedded := chosen(ON_EMBEDDED):
        with rig.embedded() as site:
            found |= play(site, length, on_embedded)
    totals = ("lost_enrollments", "wrong_answers", "failed_checks", "answered", "stream_decisions")
    return {name: sum(each.get(name, 0) for each in found.values()) for name in totals} | {"faults": found}
