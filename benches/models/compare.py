"""Times tree models in dsvm, in their own libraries, in oneDAL and in YDF's engine, on one thread.

    pip install -r requirements.txt ydf scikit-learn-intelex
    python benches/models/compare.py [NAME ...]

Models are trained once, into target/models. The contenders take turns, and each has its best round. The libraries
and oneDAL are called from Python, which adds tens of microseconds to a call. YDF is timed by its own C++ loop.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import daal4py
import lightgbm
import numpy as np
import xgboost
import ydf
from numpy.typing import NDArray

Floats = NDArray[np.float32]
# It gives the nanoseconds for one item, in batches of some size.
Timer = Callable[[int], float]

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "target/models"
ITEMS, FEATURES, ROUNDS, SIZES = 3000, 100, 5, (3000, 100, 1)
NAMES = [f"f{at}" for at in range(FEATURES)]
SHAPES = ["100x31", "500x63", "300x255"]


def ranking_data() -> tuple[Floats, NDArray[np.int64]]:
    """Correlated features: 60 continuous, 25 counts and 15 flags. A third of them have gaps. There are five grades."""
    random, count = np.random.default_rng(1), 30_000 + ITEMS
    hidden = random.normal(size=(count, 12)) @ random.normal(size=(12, FEATURES)) / 12**0.5
    latent = 0.6 * hidden + 0.8 * random.normal(size=(count, FEATURES))
    merit = np.tanh(latent) @ (random.normal(size=FEATURES) / (1 + random.permutation(FEATURES)) ** 0.6)
    for first, second in random.integers(0, FEATURES, (30, 2)):
        merit += 0.15 * latent[:, first] * (latent[:, second] > 0)
    merit += 0.5 * random.normal(size=count)
    parts = [latent[:, :30], np.exp(latent[:, 30:60]), np.floor(np.exp(1.5 + latent[:, 60:85])), latent[:, 85:] > 0.5]
    rows = np.hstack(parts).astype(np.float32)
    rows[:, ::3][random.random((count, 34)) < 0.1] = np.nan
    return rows, np.digitize(merit, np.quantile(merit, [0.5, 0.8, 0.93, 0.98]))


def train(name: str, rows: Floats, grades: NDArray[np.int64]) -> Path:
    library, shape = name.split("-")
    path = FOLDER / (name + (".txt" if library == "lightgbm" else ".json"))
    trees, leaves = map(int, shape.split("x"))
    groups = [50] * (len(rows) // 50)
    settings: dict[str, Any] = {"learning_rate": 0.05, "seed": 1}
    if path.exists():
        return path
    if library == "lightgbm":
        settings |= {"objective": "lambdarank", "num_leaves": leaves, "min_data_in_leaf": 10, "verbose": -1}
        # A ranker runs out of splits before it has thousands of large trees.
        settings |= {"objective": "regression", "learning_rate": 0.005} if trees > 1000 else {}
        lightgbm.train(settings, lightgbm.Dataset(rows, grades, group=groups, feature_name=NAMES), trees).save_model(
            path
        )
    else:
        settings |= {"objective": "rank:ndcg", "min_child_weight": 0.01}
        settings |= (
            {"max_depth": 6} if leaves == 63 else {"max_depth": 0, "max_leaves": leaves, "grow_policy": "lossguide"}
        )
        xgboost.train(settings, xgboost.DMatrix(rows, grades, group=groups), trees).save_model(path)
    return path


def load(path: Path) -> Any:
    if path.suffix == ".txt":
        return lightgbm.Booster(model_file=path)
    return xgboost.Booster({"nthread": 1}, model_file=path)


def load_as_regression(path: Path) -> Any:
    """The same trees, as oneDAL refuses rankers."""
    if path.suffix == ".txt":
        return lightgbm.Booster(model_str=re.sub(r"lambdarank\b", "regression", path.read_text()))
    document = json.loads(path.read_text())
    document["learner"]["objective"] = {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}}
    return xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document).encode()))


def ydf_split(feature: int, bound: float, missing_goes_right: bool, left: Any, right: Any) -> Any:
    condition = ydf.tree.NumericalHigherThanCondition(missing_goes_right, 1.0, feature, bound)
    return ydf.tree.NonLeaf(condition=condition, neg_child=left, pos_child=right)


def ydf_leaf(value: float) -> Any:
    return ydf.tree.Leaf(ydf.tree.RegressionValue(num_examples=1.0, value=value))


def in_ydf(path: Path, columns: dict[str, Floats]) -> Any:
    """The same trees, put into a YDF model one by one."""
    learner = ydf.GradientBoostedTreesLearner(label="y", task=ydf.Task.REGRESSION, num_trees=1, validation_ratio=0.0)
    model = learner.train(columns | {"y": np.nan_to_num(columns["f1"])})
    model.remove_tree(0)
    places = {feature.name: feature.column_idx for feature in model.input_features()}

    def of_lightgbm(node: dict[str, Any]) -> Any:
        if "leaf_value" in node:
            return ydf_leaf(node["leaf_value"])
        nearest = np.float32(min(node["threshold"], 1e38))
        bound = nearest if float(nearest) > node["threshold"] else np.nextafter(nearest, np.float32(np.inf))
        goes_right = not node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] < 0
        children = of_lightgbm(node["left_child"]), of_lightgbm(node["right_child"])
        return ydf_split(places[NAMES[node["split_feature"]]], float(bound), goes_right, *children)

    def of_xgboost(tree: dict[str, Any], node: int) -> Any:
        if tree["left_children"][node] < 0:
            return ydf_leaf(tree["split_conditions"][node])
        children = [of_xgboost(tree, tree[side][node]) for side in ("left_children", "right_children")]
        feature = places[NAMES[tree["split_indices"][node]]]
        return ydf_split(feature, tree["split_conditions"][node], not tree["default_left"][node], *children)

    if path.suffix == ".txt":
        roots = [of_lightgbm(tree["tree_structure"]) for tree in load(path).dump_model()["tree_info"]]
    else:
        trees = json.loads(path.read_text())["learner"]["gradient_booster"]["model"]["trees"]
        roots = [of_xgboost(tree, 0) for tree in trees]
    model.set_initial_predictions([0.0])
    for root in roots:
        model.add_tree(ydf.tree.Tree(root))
    return model


def timer(predict: Callable[[Floats], Any], items: Floats) -> Timer:
    def run(size: int) -> float:
        total, start = min(ITEMS, 100 * size), time.perf_counter_ns()
        for first in range(0, total, size):
            predict(items[first : first + size])
        return (time.perf_counter_ns() - start) / total

    return run


def peers(path: Path, items: Floats, expected: Any) -> dict[str, Timer]:
    library = load(path)
    daal = daal4py.mb.convert_model(load_as_regression(path))
    columns = {name: items[:256, at].copy() for at, name in enumerate(NAMES)}
    engine = in_ydf(path, columns)
    # Neither peer gives the library's bits, so this only shows that they have the same trees.
    assert np.median(abs(daal.predict(items) - expected)) < 1e-3
    assert np.median(abs(engine.predict(columns) - expected[:256])) < 1e-3

    def in_engine(size: int) -> float:
        # It gives a mean, which a busy machine inflates, so its runs are short.
        timing = engine.benchmark(columns, 1e-3, 1e-3, min(size, 256), num_threads=1)
        return 1e9 * float(timing.duration_per_example)

    own = library.predict if path.suffix == ".txt" else library.inplace_predict
    return {"the library": timer(own, items), "oneDAL": timer(daal.predict, items), "YDF": in_engine}


def compare(path: Path, items: Floats, with_peers: bool) -> None:
    library = load(path)
    expected = library.predict(items) if path.suffix == ".txt" else library.inplace_predict(items)
    np.concatenate([items.T.ravel(), expected]).astype("<f8").tofile(FOLDER / "items")
    timers = peers(path, items, expected) if with_peers else {}
    best: dict[str, dict[str, float]] = {}

    def note(contender: str, measure: str, value: float) -> None:
        row = best.setdefault(contender, {})
        row[measure] = min(row.get(measure, value), value)

    for _ in range(ROUNDS):
        start = time.perf_counter()
        load(path)
        note("the library", "ms to load", 1e3 * (time.perf_counter() - start))
        for contender, run in timers.items():
            for size in SIZES:
                note(contender, str(size), run(size))
        ours = subprocess.check_output([ROOT / "target/release/time-model", path, FOLDER / "items"], text=True)
        for contender, measure, value in (line.split("\t") for line in ours.splitlines()):
            note(contender, measure, float(value))

    print(f"{path.stem}: ns an item by the size of the batch, and in brackets over the fastest peer")
    fastest = {str(size): min(best[peer][str(size)] for peer in timers) for size in SIZES if timers}
    for contender, row in best.items():
        cells = [
            f"{key}: {value:.4g}" + (f" ({value / fastest[key]:.2f})" if key in fastest else "")
            for key, value in row.items()
        ]
        print(f"  {contender:28}", "; ".join(cells), flush=True)


def main() -> None:
    subprocess.run(["cargo", "build", "--quiet", "--release", "-p", "dsvm-model-benches"], cwd=ROOT, check=True)
    FOLDER.mkdir(parents=True, exist_ok=True)
    ydf.verbose(0)
    daal4py.daalinit(1)
    rows, grades = ranking_data()
    every = [f"{library}-{shape}" for shape in SHAPES for library in ("lightgbm", "xgboost")] + ["lightgbm-2000x255"]
    for name in sys.argv[1:] or every:
        path = train(name, rows[:-ITEMS], grades[:-ITEMS])
        compare(path, rows[-ITEMS:].copy(), with_peers=name.split("-")[1] in SHAPES)


if __name__ == "__main__":
    main()
