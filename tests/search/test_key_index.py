import numpy as np
import pytest

from biomux.sdk import Template, unit
from biomux.search.memory import key_index as index_module
from biomux.search.memory.key_index import KeyIndex
from biomux.storage.values import Entry


def entry(key, position=""):
    return Entry("trait", position, "space", Template(unit(key), 1))


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_writes_searches_like_a_plain_list(seed, monkeypatch):
    monkeypatch.setattr(index_module, "FIRST_BLOCK_ROWS", 4)
    random, index, held = np.random.default_rng(seed), KeyIndex("trait", 70), {}
    index.put([1], [(1, first := entry(np.ones(70)))])
    held[1] = [first]
    for _ in range(150):
        subject = int(random.integers(1, 40))
        held[subject] = [
            entry(random.normal(size=70), random.choice(["", "left", "right"]))
            for _ in range(random.integers(4))
        ]
        index.put([subject], [(subject, each) for each in held[subject]])
        probe, position = unit(random.normal(size=70)), random.choice(["", "left", "middle"])
        cosines = {
            s: [e.template.key @ probe for e in entries if e.comparable("space", position)]
            for s, entries in held.items()
        }
        found = dict(zip(*index.nearest(probe, position, 100), strict=True))
        assert found == pytest.approx({s: max(values) for s, values in cosines.items() if values}, abs=0.01)
        assert index.size == sum(map(len, held.values()))


def test_a_weak_mate_is_found_among_many():
    random, index = np.random.default_rng(0), KeyIndex("trait", 512)
    keys = random.normal(size=(50_000, 512)).astype(np.float32)
    index.put(range(1, 50_001), [(number + 1, entry(key)) for number, key in enumerate(keys)])
    for mate in range(0, 50_000, 500):
        probe = unit(0.35 * keys[mate] + 0.94 * random.normal(size=512))
        assert index.nearest(probe, "", 5)[0][0] == mate + 1
