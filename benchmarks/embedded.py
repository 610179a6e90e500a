"""An engine in the benchmark's own process, with its parts in reach."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import samples
from biomux.engine.engine import Engine
from biomux.engine.plugins.components import Components
from biomux.search.indexes import Indexes
from biomux.settings import Settings
from biomux.storage.sql.database import Database
from biomux.storage.store import Store


class Embedded(NamedTuple):
    engine: Engine
    store: Store
    indexes: Indexes


@contextmanager
def embedded_in(
    folder: Path | str, components: Components | None = None, **changes: Any
) -> Iterator[Embedded]:
    settings = Settings(data_dir=Path(folder), models_dir=samples.MODELS, **changes)
    with closing(Database(settings)) as database:
        components = components or samples.components()
        store = Store(database, settings, components.positions)
        indexes = Indexes(store, settings)
        yield Embedded(Engine(components, store, indexes), store, indexes)
