"""Times NBIS (mindtct and bozorth3) on the pictures named, and prints JSON.

Run it with the Python of an environment that holds `nbis-py`: python nbis.py PICTURE...
"""

import json
import sys
import time
from importlib import import_module
from itertools import combinations
from pathlib import Path
from statistics import median


def main(paths: list[str]) -> None:
    if len(paths) < 2:
        sys.exit("Name two or more fingerprint pictures.")
    # This file shares its name with the peer's package, so its folder must not be searched.
    sys.path = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    nbis = import_module("nbis")
    extractor = nbis.new_nbis_extractor(
        nbis.NbisExtractorSettings(
            min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
        )
    )
    templates, extract_seconds = [], []
    for path in paths:
        data = Path(path).read_bytes()
        start = time.process_time()
        templates.append(extractor.extract_minutiae(data))
        extract_seconds.append(time.process_time() - start)
    pairs = list(combinations(templates, 2))
    start = time.process_time()
    for reference, probe in pairs:
        probe.compare(reference)
    compare_seconds = (time.process_time() - start) / len(pairs)
    print(json.dumps({"extract_ms": 1000 * median(extract_seconds), "compare_ms": 1000 * compare_seconds}))


if __name__ == "__main__":
    main(sys.argv[1:])
