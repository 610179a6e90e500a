"""Biomux installs with no compiler wherever the manual says that it does."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from itertools import product
from pathlib import Path

import PIL.Image
import pytest
from packaging.specifiers import SpecifierSet

from tests.shared import ROOT, captures, require

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHONS = list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(30)))
INTEL_LINUX, ARM_LINUX, MAC = "x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"
UV = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def resolve(platform, python, *sources):
    """Asks the registry that uv is set to use, and downloads only metadata."""
    command = [UV, "pip", "compile", *sources, "--constraint=constraints.txt", "--only-binary=:all:"]
    command += [f"--python-platform={platform}", f"--python-version={python}", f"--python={sys.executable}"]
    command += ["--no-python-downloads", "--no-header", "--no-annotate"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0", "UV_HTTP_RETRIES": "1"}
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    require(UV, "uv (run make test)")
    (wanted := tmp_path_factory.mktemp("wheels") / "wsq.in").write_text("wsq")
    reached = resolve(INTEL_LINUX, PYTHONS[0], wanted)
    require(reached.returncode == 0, f"a package registry: {reached.stderr}")
    assert "no usable wheels" in resolve(ARM_LINUX, PYTHONS[0], wanted).stderr, "wsq needs no marker now"


def test_every_supported_platform_and_python_has_wheels(registry):
    def packages(target):
        done = resolve(*target, "pyproject.toml", "--extra=postgres", "--extra=train")
        assert done.returncode == 0, f"{target}: {done.stderr}"
        return set(re.findall(r"^([\w-]+)==", done.stdout, re.MULTILINE))

    targets = list(product((INTEL_LINUX, ARM_LINUX, MAC), PYTHONS))
    with ThreadPoolExecutor(3) as pool:
        found = dict(zip(targets, pool.map(packages, targets), strict=True))
    assert found and all("onnxruntime" in names for names in found.values())
    assert all("wsq" in found[INTEL_LINUX, python] for python in PYTHONS)
    assert f"Python {PYTHONS[0]} to {PYTHONS[-1]}" in (ROOT / "docs/deployment.md").read_text()


def test_the_whole_install_holds_all_that_the_client_alone_asks_for():
    client = tomllib.loads((ROOT / "clients/pyproject.toml").read_text())["project"]
    wanted = {*client["dependencies"]}.union(*client["optional-dependencies"].values()) - {
        "biomux-client[media]"
    }
    assert wanted <= set(PROJECT["dependencies"])
    assert client["version"] == PROJECT["version"] and client["scripts"].items() <= PROJECT["scripts"].items()


WITHOUT_WSQ = """
import sys
sys.modules["wsq"] = sys.modules["_wsq"] = None
import biomux.engine.engine
from biomux.media.images import decode_image
from biomux.sdk import Unusable
for path in sys.argv[1:]:
    try:
        print(decode_image(open(path, "rb").read()).grey.shape)
    except Unusable as error:
        print(error)
"""


def test_without_the_wsq_decoder_only_wsq_files_are_refused(tmp_path):
    # Pillow tries these two formats after WSQ.
    pictures = [tmp_path / "a.ppm", tmp_path / "a.gif"]
    for path in pictures:
        PIL.Image.linear_gradient("L").save(path)
    command = [sys.executable, "-c", WITHOUT_WSQ, captures("formats/fingerprint/img.wsq"), *pictures]
    refusal, *shapes = subprocess.check_output(command, text=True).splitlines()
    assert "no WSQ decoder" in refusal and shapes == ["(256, 256)"] * 2


COPYLEFT = re.compile(r"\.libs/lib(x26\d|avcodec|gnutls|gmp|asound|heif|de265|quadmath|gfortran|gomp)\b")


def test_the_licences_page_names_the_installed_wheels_that_hold_copyleft_code():
    pinned = set(re.findall(r"^([\w-]+)==", (ROOT / "constraints.txt").read_text(), re.MULTILINE))
    found = set()
    for wheel in metadata.distributions():
        declared = wheel.metadata.get("License-Expression") or wheel.metadata.get("License", "")[:40]
        if re.search("GPL|CeCILL", declared) or COPYLEFT.search(wheel.read_text("RECORD") or ""):
            found.add(wheel.name.lower().replace("_", "-"))
    page = (ROOT / "docs/licences.md").read_text()
    assert "av" in found and [name for name in found & pinned if f"`{name}`" not in page] == []
