"""Times `tune` beside Optuna with NumPy, on six planted weights and 10,000 requests of 100 items.

    pip install . optuna
    python benches/offline/tuning.py [SEEDS]

Optuna is stopped as soon as it is within 0.005 of the planted weights' NDCG@10, which a user could not know. `tune`
runs to its own end. Optuna has one thread, and `tune` is timed with one and with all.
"""

import os
import sys
import time

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import optuna
from numpy.typing import NDArray

import dsvm

Floats = NDArray[np.float64]

REQUESTS, ITEMS, NEAR, MOST_TRIALS = 10_000, 100, 0.005, 2000
NAMES = [f"w{position}" for position in range(6)]
FORMULAS = "".join(f"param {name} = 1 from 0 to 5\n" for name in NAMES) + (
    "score = " + " + ".join(f"{name} * x{position}" for position, name in enumerate(NAMES))
)
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


class Log:
    """Each label is a grade from 0 to 4 of the planted score, plus noise."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.planted = random.permutation([0.2, 0.6, 1.2, 2.0, 3.0, 4.5])
        self.features = random.normal(size=(6, REQUESTS * ITEMS))
        merit = self.planted @ self.features + random.normal(scale=3, size=REQUESTS * ITEMS)
        self.labels = np.digitize(merit, np.quantile(merit, [0.7, 0.85, 0.95, 0.99]))
        self.gains = (2.0**self.labels - 1).reshape(REQUESTS, ITEMS)
        self.ideal = -np.sort(-self.gains)[:, :10] @ DISCOUNTS

    def ndcg(self, weights: Floats) -> float:
        scores = (-weights @ self.features).reshape(REQUESTS, ITEMS)
        top = np.argpartition(scores, 10)[:, :10]
        top = np.take_along_axis(top, np.argsort(np.take_along_axis(scores, top, 1)), 1)
        return float(np.mean(np.take_along_axis(self.gains, top, 1) @ DISCOUNTS / self.ideal))


def time_optuna(log: Log, goal: float, seed: int) -> tuple[float, int]:
    start = time.perf_counter()
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    for count in range(1, MOST_TRIALS + 1):
        trial = study.ask()
        value = log.ndcg(np.array([trial.suggest_float(name, 0, 5) for name in NAMES]))
        study.tell(trial, value)
        if value >= goal:
            break
    return time.perf_counter() - start, count


def time_dsvm(log: Log, seed: int, threads: int | None) -> tuple[float, float]:
    frame = {f"x{position}": values for position, values in enumerate(log.features)}
    frame |= {"request": np.repeat(np.arange(REQUESTS), ITEMS), "label": log.labels}
    start = time.perf_counter()
    tuning = dsvm.parse(FORMULAS).tune(frame, request_id="request", label="label", seed=seed, threads=threads)
    return time.perf_counter() - start, log.ndcg(np.array([tuning.params[name] for name in NAMES]))


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 5):
        log = Log(seed)
        planted = log.ndcg(log.planted)
        peer, trials = time_optuna(log, planted - NEAR, seed)
        (alone, found), (together, _) = time_dsvm(log, seed, 1), time_dsvm(log, seed, None)
        print(
            f"planted {planted:.4f}, tuned {found:.4f}. Optuna {peer:.2f} s for {trials} trials; "
            f"dsvm {alone:.2f} s ({alone / peer:.3f}), and on every core {together:.2f} s ({together / peer:.3f})"
        )


if __name__ == "__main__":
    main()
