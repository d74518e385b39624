"""Times the sample formulas from Python, beside NumPy, numexpr, numba and Polars, each on one thread.

    pip install . numexpr numba polars pyarrow pandas
    python benches/offline/scoring.py

Each peer has the columns in its own format, and the request's terms worked out beforehand. The contenders take
turns, and each has its best time. One line shows dsvm with its default of every core.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

for variable in ("OMP_NUM_THREADS", "POLARS_MAX_THREADS", "NUMEXPR_MAX_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"

import numba
import numexpr
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

import dsvm

Columns = dict[str, NDArray[Any]]
Run = Callable[[], Any]

FOLDER = Path(__file__).resolve().parents[2] / "examples/formulas"
REQUEST = {"wanted_category": 14, "user_days": 12, "hour": 20}
NAMES = ["ctr", "cvr", "like_rate", "dwell_s", "price", "age_hours", "quality", "category", "stock"]
# Each peer gives the functions their meaning.
EXPRESSIONS = {
    "feed": "((0.01 + ctr) * (1 + 20 * ctr * cvr * log(1 + price)) ** 0.76 * (1 + 5 * like_rate) ** 0.5"
    " * (0.5 + 1 / (1 + exp(-(dwell_s - 20) / 8))))"
    " * (minimum((1 + 0.5 * exp(-0.693 * age_hours / 36)) * where(category == 14, 1.3, 1.0)"
    " * (0.8 + 0.4 * sqrt(maximum(quality, 0.0))), 2.0) * where(stock == 0, 0.0, where(stock < 3, 0.9, 1.0)))",
    "rules": "((4 * ctr + 14.0 * cvr + 3 * like_rate + 0.01 * minimum(dwell_s, 60.0))"
    " + (30 * ctr * cvr + 2 * like_rate * quality)) * (0.7 + 0.3 * (1 / (1 + age_hours / 72)))"
    " * where(price < 50, 1.1, where(price < 300, 1.0, 0.85)) * where(category == 14, 1.3, 1.0)"
    " * where((quality < 0.2) | (stock == 0), 0.1, 1.0)",
}
FUNCTIONS = {name: getattr(np, name) for name in ("where", "minimum", "maximum", "log", "exp", "sqrt")}


def with_numba(expression: str, columns: Columns) -> Run:
    choose = numba.njit(inline="always")(lambda condition, then, otherwise: then if condition else otherwise)
    scope: dict[str, Any] = FUNCTIONS | {"np": np, "where": choose, "minimum": min, "maximum": max}
    lines = [
        f"def score({', '.join(f'all_{name}' for name in NAMES)}):",
        "    scores = np.empty(len(all_ctr))",
        "    for item in range(len(scores)):",
        *(f"        {name} = all_{name}[item]" for name in NAMES),
        f"        scores[item] = {expression}",
        "    return scores",
    ]
    exec("\n".join(lines), scope)  # noqa: S102 (numba compiles only functions)
    return partial(numba.njit(error_model="numpy")(scope["score"]), *(columns[name] for name in NAMES))


def with_polars(expression: str, columns: Columns) -> Run:
    scope: dict[str, Any] = {
        "where": lambda condition, then, otherwise: pl.when(condition).then(then).otherwise(otherwise),
        "minimum": lambda value, bound: value.clip(upper_bound=bound),
        "maximum": lambda value, bound: value.clip(lower_bound=bound),
        **{name: getattr(pl.Expr, name) for name in ("log", "exp", "sqrt")},
        **{name: pl.col(name) for name in NAMES},
    }
    plan = pl.DataFrame(columns).lazy().select(score=eval(expression, scope))
    return lambda: plan.collect()["score"]


def contenders(name: str, columns: Columns) -> dict[str, Run]:
    formulas, expression = dsvm.load(FOLDER / f"{name}.dsf"), EXPRESSIONS[name]

    def with_dsvm(frame: object, threads: int | None = 1) -> Run:
        return lambda: formulas.score(frame, REQUEST, threads=threads)["score"]

    return {
        "NumPy": partial(eval, compile(expression, name, "eval"), FUNCTIONS | columns),
        "numexpr": partial(numexpr.evaluate, expression, columns),
        "numba": with_numba(expression, columns),
        "Polars": with_polars(expression, columns),
        "dsvm on NumPy": with_dsvm(columns),
        "dsvm, every core": with_dsvm(columns, None),
        "dsvm on pyarrow": with_dsvm(pa.table(columns)),
        "dsvm on Polars": with_dsvm(pl.DataFrame(columns)),
        "dsvm on pandas": with_dsvm(pd.DataFrame(columns)),
    }


def main() -> None:
    items = pd.read_csv(FOLDER / "items.csv")
    for name in EXPRESSIONS:
        for copies, rounds, repeats in ((1, 20, 30), (1000, 7, 1)):
            runs = contenders(name, {column: np.tile(items[column].to_numpy(), copies) for column in NAMES})
            expected, best = runs["NumPy"](), dict.fromkeys(runs, float("inf"))
            for run in runs.values():
                np.testing.assert_allclose(np.asarray(run()), expected, rtol=1e-12)
            for label in [label for _ in range(rounds) for label in runs for _ in range(repeats)]:
                start = time.perf_counter()
                runs[label]()
                best[label] = min(best[label], time.perf_counter() - start)
            fastest = min(seconds for label, seconds in best.items() if not label.startswith("dsvm"))
            print(f"{name}.dsf, {len(expected)} rows: ns a row, and over the fastest peer")
            for label, seconds in best.items():
                print(f"  {label:18}{seconds / len(expected) * 1e9:8.2f}{seconds / fastest:8.2f}")


if __name__ == "__main__":
    main()
