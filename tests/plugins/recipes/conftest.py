from functools import cache

import pytest

from tests.harness import biomux
from tests.plugins.recipes.hands import data_options
from tests.shared import require


@pytest.fixture(scope="session")
def quick_bundle(tmp_path_factory):
    """Trains a hand or eye recipe, once."""

    @cache
    def train(recipe):
        out = tmp_path_factory.mktemp("bundles") / recipe
        printed = biomux("train", recipe, *data_options(recipe), "--out", out, "--quick", OMP_NUM_THREADS=1)
        require("Could not load timm/" not in printed.err, "EfficientNetV2-S from the Hugging Face hub")
        assert printed.status == 0, printed.err
        return out

    return train
