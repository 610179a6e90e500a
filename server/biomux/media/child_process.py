"""Runs a decoder in a process of its own, which ends when the call does."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from subprocess import DEVNULL, PIPE, CalledProcessError, Popen

from biomux.current_job import stop_if_abandoned

MOST_SECONDS = 60
_LOOK_SECONDS = 0.1


def output_of(program: str, data: bytes) -> bytes:
    """Of the file `program` in this folder. The data goes through a pipe, since no capture may touch the disk."""
    arguments, deadline = (
        [sys.executable, "-P", str(Path(__file__).with_name(program))],
        time.monotonic() + MOST_SECONDS,
    )
    with Popen(arguments, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child, ThreadPoolExecutor(1) as pump:
        exchange = pump.submit(child.communicate, data)
        try:
            while not wait([exchange], _LOOK_SECONDS).done and time.monotonic() < deadline:
                stop_if_abandoned()
        finally:
            child.kill()
    if child.returncode:
        raise CalledProcessError(child.returncode, program)
    return exchange.result()[0]
