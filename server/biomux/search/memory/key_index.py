"""Finds the keys nearest to a probe's: by their signs first, then by their 8-bit values."""

from collections.abc import Sequence

import numpy as np

from biomux.sdk import Array, Template, unit
from biomux.search.memory.scans import (
    ANY_POSITION,
    EVERY_POSITION,
    FREE,
    TALLY_EVERY,
    WORDS_A_PASS,
    cosines_within,
    count_differing_signs,
)
from biomux.search.protocol import key_length_changed
from biomux.storage.values import Entry

FIRST_BLOCK_ROWS = 1024
"""Each block is twice the last. A search takes the GIL again after every block, so they must be few."""
MIN_RESCORED = 512
RESCORED_SHARE = 0.001
RESCORED_PER_RESULT = 8
"""Above TALLY_EVERY, so that no sample can leave a search short of rows."""


class _Block:
    """Rows never move, so a write never copies and a search needs no lock. Untouched pages cost no memory."""

    def __init__(self, start: int, rows: int, width: int) -> None:
        self.start = start
        self.keys = np.zeros((rows, width), np.int8)
        self.signs = np.zeros((_passes(width), WORDS_A_PASS, rows), np.uint64)
        self.scales = np.zeros(rows, np.float32)
        self.subjects = np.zeros(rows, np.int64)
        self.positions = np.zeros(rows, np.uint32)
        self.used = 0


class KeyIndex:
    """The keys of one space. One thread writes at a time, while any number search.

    A search that meets a row in mid-write may nominate the wrong subject, whom the exact comparison refuses.
    """

    def __init__(self, trait: str, width: int) -> None:
        self.trait = trait
        self.size = 0
        self._width = width
        self._distance_type = np.promote_types(np.uint16, np.min_scalar_type(width + 1))
        self._blocks = [_Block(0, FIRST_BLOCK_ROWS, width)]
        self._free_rows: list[int] = []
        self._position_codes = {"": ANY_POSITION}
        self._highest_subject = 0

    def put(self, subjects: Sequence[int], entries: Sequence[tuple[int, Entry]]) -> None:
        """Makes `entries` the only ones of `subjects`. Rows are overwritten in place: nobody is ever absent."""
        held = self._rows_of([subject for subject in subjects if subject <= self._highest_subject])
        if entries:
            rows = [held[subject].pop(0) if held.get(subject) else self._new_row() for subject, _ in entries]
            codes = self._position_codes
            self._write(
                np.array(rows),
                self._checked(np.array([entry.template.key for _, entry in entries])),
                np.array([subject for subject, _ in entries]),
                np.array([codes.setdefault(entry.position, len(codes) + 1) for _, entry in entries]),
            )
            self._highest_subject = max(self._highest_subject, *(subject for subject, _ in entries))
        if spare := [row for rows in held.values() for row in rows]:
            nothing = np.zeros(len(spare), int)
            self._write(np.array(spare), np.zeros((len(spare), self._width)), nothing, nothing + FREE)
            self._free_rows += spare
            self.size -= len(spare)

    def nearest(self, key: Array, position: str, count: int) -> tuple[Array, Array]:
        """Up to `count` subjects, the nearest first, and the cosine of each one's nearest key."""
        blocks = [(block, np.zeros(block.used, self._distance_type)) for block in list(self._blocks)]
        wanted = self._position_codes.get(position, ANY_POSITION) if position else EVERY_POSITION
        tally, probe_signs = np.zeros(self._width + 2, np.int64), _signs(self._checked(key[None]))[0]
        for block, distances in blocks:
            count_differing_signs(block.signs, probe_signs, wanted, block.positions, distances, tally)
        rescored = max(MIN_RESCORED, RESCORED_SHARE * self.size, RESCORED_PER_RESULT * count)
        limit = min(int(np.searchsorted(tally.cumsum(), rescored / TALLY_EVERY)), self._width)
        probe = np.array(key, np.float32)
        found = [cosines_within(b.keys, b.scales, b.subjects, probe, far, limit) for b, far in blocks]
        subjects, cosines = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(-cosines)
        best = order[np.sort(np.unique(subjects[order], return_index=True)[1])[:count]]
        return subjects[best], cosines[best]

    def _checked(self, keys: Array) -> Array:
        if keys.shape[1] != self._width:
            raise key_length_changed(self.trait)
        return keys

    def _rows_of(self, subjects: Sequence[int]) -> dict[int, list[int]]:
        held: dict[int, list[int]] = {}
        for block in self._blocks if subjects else []:
            for row in np.flatnonzero(np.isin(block.subjects[: block.used], subjects)).tolist():
                held.setdefault(int(block.subjects[row]), []).append(block.start + row)
        return held

    def _new_row(self) -> int:
        self.size += 1
        if self._free_rows:
            return self._free_rows.pop()
        last = self._blocks[-1]
        if last.used == len(last.keys):
            last = _Block(last.start + last.used, 2 * last.used, self._width)
            self._blocks.append(last)
        last.used += 1
        return last.start + last.used - 1

    def _write(self, rows: Array, keys: Array, subjects: Array, positions: Array) -> None:
        scales = np.maximum(np.abs(keys).max(axis=1), 1e-12) / 127
        values, signs = np.rint(keys / scales[:, None]).astype(np.int8), _signs(keys)
        for block in self._blocks:
            chosen = (rows >= block.start) & (rows < block.start + block.used)
            if not chosen.any():
                continue
            at = rows[chosen] - block.start
            block.keys[at], block.scales[at] = values[chosen], scales[chosen]
            block.signs[..., at] = np.moveaxis(signs[chosen], 0, -1)
            block.subjects[at], block.positions[at] = subjects[chosen], positions[chosen]


def compile_scans() -> None:
    """So that the first search doesn't wait for it."""
    index, key = KeyIndex("", 8), unit(np.ones(8))
    index.put([1], [(1, Entry("", "", "", Template(key, 1)))])
    index.nearest(key, "", 1)


def _signs(keys: Array) -> Array:
    positive = np.zeros((len(keys), _passes(keys.shape[1]) * WORDS_A_PASS * 64), bool)
    positive[:, : keys.shape[1]] = keys > 0
    return np.packbits(positive, axis=1).view(np.uint64).reshape(len(keys), -1, WORDS_A_PASS)


def _passes(width: int) -> int:
    return -(-width // (WORDS_A_PASS * 64))
