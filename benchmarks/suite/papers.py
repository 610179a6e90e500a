"""Each paper's figures beside its recipe's and the default pipeline's.

Parts are recipes. A recipe's rows come from `rows()` in the module of its name in benchmarks/papers.
"""

import importlib
import pkgutil
import time
from typing import Any

from benchmarks import papers

RECIPES = [
    module.name.replace("_", "-") for module in pkgutil.iter_modules(papers.__path__) if not module.ispkg
]


def run(*parts: str) -> dict[str, Any]:
    if unknown := set(parts) - set(RECIPES):
        raise SystemExit(f"There is no part {min(unknown)}. The parts are: {', '.join(RECIPES)}.")
    note = "The data is not the papers'. People are virtual. ci95 is over the splits, which share people."
    return {"note": note} | {name: _rows(name) for name in parts or RECIPES}


def _rows(recipe: str) -> dict[str, Any]:
    start = time.process_time()
    rows: dict[str, Any] = importlib.import_module(f"{papers.__name__}.{recipe.replace('-', '_')}").rows()
    return rows | {"cpu_seconds": round(time.process_time() - start)}
