"""What a deleted gallery leaves behind is cleared away, and its export still restores."""

import os
import shutil
import time

from benchmarks.embedded import embedded_in
from biomux.engine.monitoring.drift import WINDOW, Drift
from biomux.engine.plugins import bundles
from biomux.engine.plugins.components import Components
from biomux.sdk import TraitScores
from biomux.settings import Settings
from biomux.storage.values import Gallery, Policy
from biomux.telemetry.metrics import SCORE_DRIFT
from tests.admin_cli import cli
from tests.shared import ROOT


def test_drift_is_forgotten():
    def series():
        return {sample.labels["gallery"] for family in SCORE_DRIFT.collect() for sample in family.samples}

    drift, galleries = Drift(), [Gallery("drift-stays", "1"), Gallery("drift-goes", "2")]
    for search in range(2 * WINDOW):
        for gallery in galleries:
            drift.note(gallery, [TraitScores("iris", None, [search], [1])])
    assert {"drift-stays", "drift-goes"} <= series()
    drift.keep_only(galleries[:1])
    assert series() & {"drift-stays", "drift-goes"} == {"drift-stays"}


def test_a_bundle_goes_a_month_after_its_last_gallery_and_comes_back_with_its_export(tmp_path):
    (source,) = (ROOT / "tests/formats/format_1/bundles").iterdir()
    own = shutil.copytree(source, tmp_path / "bundles" / "the user's own")

    def a_month_passes():
        for path in (tmp_path / "bundles").iterdir():
            os.utime(path, (time.time() - bundles.KEPT_SECONDS - 1,) * 2)
        engine.forget_deleted_galleries()

    with embedded_in(tmp_path, Components(Settings(data_dir=tmp_path))) as (engine, _, _):
        copy = tmp_path / "bundles" / engine.galleries.create("hands", Policy(bundle=str(own))).policy.bundle
        assert cli(tmp_path, "export", tmp_path / "hands", "--gallery", "hands").status == 0
        a_month_passes()
        engine.galleries.delete("hands", force=False)
        engine.forget_deleted_galleries()
        assert copy.is_dir()
        a_month_passes()
        assert list((tmp_path / "bundles").iterdir()) == [own]
        assert cli(tmp_path, "restore", tmp_path / "hands").status == 0
        assert engine.pipeline("hands").feature_fuser
