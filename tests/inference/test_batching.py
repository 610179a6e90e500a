import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from biomux.inference.batching import Batcher
from tests.harness import eventually


def test_waiting_calls_run_together_and_each_gets_its_own_writable_rows():
    gate, sizes = threading.Event(), []

    def double(inputs):
        gate.wait(30)
        sizes.append(inputs[0].shape)
        doubled = inputs[0] * 2
        doubled.flags.writeable = False  # as Triton's are
        return [doubled]

    batcher = Batcher(double, lanes=1, max_rows=8)
    inputs = [np.full((1 + number % 2, 3 + number % 3), number) for number in range(24)] + [np.ones((20, 3))]
    with ThreadPoolExecutor(len(inputs)) as pool:
        futures = [pool.submit(batcher, [each]) for each in inputs]
        eventually(lambda: len(batcher._waiting) == len(inputs) - 1)
        gate.set()
    for future, given in zip(futures, inputs, strict=True):
        assert np.array_equal(future.result()[0], given * 2) and future.result()[0].flags.writeable
    assert len(sizes) < 12 and max(rows for rows, _ in sizes) == 8


def test_a_failed_batch_frees_its_lane():
    batcher = Batcher(lambda inputs: [np.linalg.inv(inputs[0])], lanes=1, max_rows=8)
    with pytest.raises(np.linalg.LinAlgError):
        batcher([np.zeros((1, 2, 2))])
    assert batcher([np.full((1, 1, 1), 2.0)])[0].item() == 0.5
