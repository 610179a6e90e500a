import subprocess
import sys

from benchmarks.services import tool
from tests.shared import ROOT, require


def test_the_committed_stubs_are_current(tmp_path):
    def contents(folder):
        return {path.name: path.read_text() for path in folder.glob("*.*")}

    subprocess.run([sys.executable, ROOT / "protos/generate.py", tmp_path], check=True)
    assert contents(tmp_path) == contents(ROOT / "clients/biomux_client/v1"), "run `make stubs`"


def test_buf_lint_passes():
    require(tool("buf"), "buf (run .ci/install-tools)")
    linted = subprocess.run([tool("buf"), "lint"], cwd=ROOT / "protos", capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
