"""Gathers the calls that many threads make to one model."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from biomux.sdk import Array

Run = Callable[[Sequence[Array]], Sequence[Array]]


@dataclass(eq=False)
class _Call:
    inputs: Sequence[Array]
    woken: threading.Event = field(default_factory=threading.Event)
    batch: list["_Call"] | None = None
    result: list[Array] | BaseException | None = None

    @property
    def rows(self) -> int:
        return len(self.inputs[0])

    @property
    def layout(self) -> list[tuple[int, ...]]:
        return [array.shape[1:] for array in self.inputs]


class Batcher:
    """Runs a call at once while a lane is free. Calls that had to wait go together in the next batch.

    So a lone caller never waits for company, and batches grow with the load.
    """

    def __init__(self, run: Run, lanes: int, max_rows: int) -> None:
        self._run = run
        self._free_lanes = lanes
        self._max_rows = max_rows
        self._waiting: list[_Call] = []
        self._lock = threading.Lock()

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        call = _Call(inputs)
        with self._lock:
            if self._free_lanes:
                self._free_lanes -= 1
                call.batch = [call]
            else:
                self._waiting.append(call)
        if call.batch is None:
            call.woken.wait()
        if call.batch is not None:
            self._lead(call.batch)
        if isinstance(call.result, list):
            return call.result
        raise call.result or RuntimeError("the batch gave no result")

    def _lead(self, batch: list[_Call]) -> None:
        try:
            joined = [np.concatenate(arrays) for arrays in zip(*(call.inputs for call in batch), strict=True)]
            pieces = [
                self._run([array[start : start + self._max_rows] for array in joined])
                for start in range(0, len(joined[0]), self._max_rows)
            ]
            # Concatenating copies, so no caller is handed Triton's read-only buffers.
            outputs = [np.concatenate(arrays) for arrays in zip(*pieces, strict=True)]
            start = 0
            for call in batch:
                call.result = [output[start : start + call.rows] for output in outputs]
                start += call.rows
        except BaseException as error:
            for call in batch:
                call.result = error
        self._pass_lane_on()
        for call in batch:
            call.batch = None
            call.woken.set()

    def _pass_lane_on(self) -> None:
        with self._lock:
            if not self._waiting:
                self._free_lanes += 1
                return
            leader, *others = self._waiting
            batch, rows, self._waiting = [leader], leader.rows, []
            for call in others:
                if call.layout == leader.layout and rows + call.rows <= self._max_rows:
                    batch.append(call)
                    rows += call.rows
                else:
                    self._waiting.append(call)
            leader.batch = batch
        leader.woken.set()
