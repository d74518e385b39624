"""Times `dsvm score` on Parquet beside pyarrow's reading of the same columns, and shows its peak memory.

    cargo build --release
    python benches/offline/reading.py

The files are generated once, into target/logs. Each run is a new process. dsvm's time is all of that, with saving
the scores, and pyarrow's is only the reading.
"""

import itertools
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[2]
FOLDER, FORMULAS = ROOT / "target/logs", ROOT / "examples/formulas"
FLOATS = ["ctr", "cvr", "like_rate", "dwell_s", "price", "age_hours", "quality"]
USED = [*FLOATS, "category", "stock"]
GROUP_ROWS, ROUNDS = 1_000_000, 5


def generated(millions: int, decimals: int) -> Path:
    path, random = FOLDER / f"{millions}m-{decimals}.parquet", np.random.default_rng(1)

    def row_group() -> pa.Table:
        floats = {name: random.random(GROUP_ROWS).round(decimals) for name in [*FLOATS, "unused"]}
        return pa.table(floats | {name: random.integers(0, 30, GROUP_ROWS) for name in ("category", "stock")})

    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with pq.ParquetWriter(path, row_group().schema) as writer:
            for _ in range(millions):
                writer.write_table(row_group())
    return path


def score(formulas: str, path: Path, threads: int) -> tuple[float, int]:
    """Its seconds, and the most KiB that it was seen to hold."""
    options = ["--request", FORMULAS / "request.json", "--columns=", f"--threads={threads}"]
    command = [ROOT / "target/release/dsvm", "score", FORMULAS / formulas, "--items", path, *options]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([*map(str, command), "-o", str(FOLDER / "scores.parquet")]) as process:
        # The figure of `wait4` would include this process's own memory.
        while process.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.005)
    assert process.returncode == 0
    return time.perf_counter() - start, peak


def read(path: Path, threads: int) -> float:
    program = (
        f"import time, pyarrow.parquet as pq, pyarrow.dataset; pq.read_metadata({str(path)!r});"
        f"start = time.perf_counter(); pq.read_table({str(path)!r}, columns={USED}, use_threads={threads > 1});"
        "print(time.perf_counter() - start)"
    )
    return float(subprocess.check_output([sys.executable, "-c", program]))


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    for decimals, threads in itertools.product((5, 17), sorted({1, len(cores)})):
        small, large = generated(1, decimals), generated(10, decimals)
        # pyarrow has threads for input too, whatever it is told.
        os.sched_setaffinity(0, cores[:threads])
        names = ("feed.dsf", "rules.dsf")
        rounds = [(read(large, threads), [score(name, large, threads) for name in names]) for _ in range(ROUNDS)]
        peer = min(seconds for seconds, _ in rounds)
        print(f"{decimals} decimals, threads: {threads}. pyarrow {peer:.2f} s")
        for position, formulas in enumerate(names):
            seconds, peak = min(runs[position] for _, runs in rounds)
            print(
                f"  {formulas:10}{seconds:.2f} s, {seconds / peer:.2f} of pyarrow; {peak >> 10} MiB, "
                f"and {score(formulas, small, threads)[1] >> 10} MiB for a tenth of the rows"
            )


if __name__ == "__main__":
    main()
