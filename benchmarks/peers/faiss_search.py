"""FAISS on one thread. Run it with the Python of an environment that holds `faiss-cpu`.

python faiss_search.py KEYS.npy PROBES.npy TOP answers each line of input with a line of JSON:
"exact" gives every probe's nearest, "flat N" times probe N, and "hnsw N" indexes the first N keys.
"""

import json
import sys
import time
from importlib import import_module
from typing import Any

import numpy as np

HNSW_LINKS = 32
HNSW_DEPTHS = (16, 128, 1024)


def main(keys_file: str, probes_file: str, top: int) -> None:
    faiss = import_module("faiss")
    faiss.omp_set_num_threads(1)
    keys, probes = np.load(keys_file, mmap_mode="r"), np.load(probes_file)
    flat = faiss.IndexFlatIP(keys.shape[1])
    flat.add(keys)

    def timed(index: Any, chosen: Any) -> dict[str, Any]:
        start = time.process_time()
        rows = [index.search(probe[None], top)[1][0].tolist() for probe in chosen]
        return {"ms": 1000 * (time.process_time() - start) / len(rows), "rows": rows}

    def hnsw(count: int) -> dict[str, Any]:
        index = faiss.IndexHNSWFlat(keys.shape[1], HNSW_LINKS, faiss.METRIC_INNER_PRODUCT)
        start = time.process_time()
        index.add(keys[:count])
        built: dict[str, Any] = {"build_seconds": time.process_time() - start, "by_depth": {}}
        for index.hnsw.efSearch in HNSW_DEPTHS:
            built["by_depth"][index.hnsw.efSearch] = timed(index, probes)
        return built

    for line in sys.stdin:
        match line.split():
            case ["exact"]:
                cosines, rows = flat.search(probes, top)
                answer = {"cosines": cosines.tolist(), "rows": rows.tolist()}
            case ["flat", number]:
                answer = timed(flat, probes[[int(number)]])
            case ["hnsw", count]:
                answer = hnsw(int(count))
            case _:
                sys.exit(f"Unknown request {line!r}.")
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
