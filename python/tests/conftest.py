import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import dsvm

ROOT = Path(__file__).resolve().parents[2]
SERVED = ROOT / "python/tests/served"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `dsvm` in a new folder, which is also the current one."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        ran = subprocess.run(
            [ROOT / "target/debug/dsvm", *map(str, arguments)], capture_output=True, text=True, check=False
        )
        assert ran.returncode == code, ran.stderr
        return ran.stderr if code else ran.stdout

    return run


@pytest.fixture(scope="session")
def blend():
    return dsvm.load(SERVED / "blend.dsf")


@pytest.fixture(scope="session")
def served():
    """Its column `served` is what the Rust API gives, with `liked` as [20]."""
    return pq.read_table(SERVED / "log.parquet")
