"""Trains a small model of every kind, and records what its library makes of some awkward items.

    python train.py FOLDER [SEED]

With no seed it writes the fixtures. With one, the models have random sizes. Beside each model goes a file
`.expected`, with a line for each item: its features, raw scores, predictions and any contributions, between bars.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray

Array = NDArray[np.float64]
Settings = dict[str, Any]

NAMES = ["x", "gappy", "sparse", "kind"]
TINY = float(np.float32(1e-35))
ODD = [np.nan, 0.0, -0.0, 1e-36, -1e-36, TINY, -TINY, -0.5, -1.0, 2.9, 1e10, 2.0**24, 999.0, np.inf, -np.inf]
EXPLAINED_ITEMS = 20

LIGHTGBM: dict[str, Settings] = {
    "ranker": {"objective": "lambdarank"},
    "binary": {"objective": "binary", "sigmoid": 0.7},
    "classes": {"objective": "multiclass", "num_class": 3},
    "one-against-all": {"objective": "multiclassova", "num_class": 3},
    "poisson": {"objective": "poisson", "use_missing": False},
    "root": {"objective": "regression", "reg_sqrt": True, "zero_as_missing": True},
    "softplus": {"objective": "cross_entropy_lambda"},
    "dart": {"objective": "cross_entropy", "boosting": "dart", "skip_drop": 0, "drop_rate": 0.5},
    "forest": {"objective": "binary", "boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6},
    "linear": {"objective": "huber", "linear_tree": True},
    "one-leaf": {"objective": "regression", "min_data_in_leaf": 10**6},
    # More thresholds than a byte counts, and more categories than a shuffle tests.
    "large": {"objective": "regression", "num_leaves": 256, "max_bin": 2000, "max_cat_threshold": 100},
    "deep": {"objective": "regression", "num_leaves": 257},
}

XGBOOST: dict[str, Settings] = {
    "ranker": {"objective": "rank:ndcg"},
    "binary": {"objective": "binary:logistic"},
    "margin": {"objective": "binary:logitraw", "max_cat_to_onehot": 1000},
    "hinge": {"objective": "binary:hinge"},
    "classes": {"objective": "multi:softprob", "num_class": 3},
    "poisson": {"objective": "count:poisson"},
    "tweedie": {"objective": "reg:tweedie"},
    "quantiles": {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8]},
    "dart": {"objective": "reg:logistic", "booster": "dart", "rate_drop": 0.5},
    "forest": {"objective": "reg:squarederror", "num_parallel_tree": 2, "subsample": 0.6},
    "pruned": {"objective": "reg:squarederror", "tree_method": "exact", "gamma": 25},
    "deep": {"objective": "reg:squarederror", "max_depth": 0, "max_leaves": 257, "grow_policy": "lossguide"},
}


def training_data(random: np.random.Generator, kinds: int) -> tuple[Array, Array]:
    """Features, and grades from 0 to 2."""
    rows = random.normal(size=(3000, len(NAMES)))
    rows[:, 3] = random.integers(0, kinds, len(rows))
    rows[random.random(len(rows)) < 0.3, 2] = 0
    rows[random.random(len(rows)) < 0.15, 1] = np.nan
    merit = np.sin(9 * rows[:, 0]) + np.nan_to_num(rows[:, 1], nan=2) / 2 + (rows[:, 2] == 0) + np.sin(rows[:, 3])
    rows[random.random(len(rows)) < 0.05, 3] = np.nan
    return rows, np.digitize(merit + random.normal(size=len(rows)) / 2, [0.0, 1.2]).astype(float)


def labels(grades: Array, settings: Settings) -> Array:
    is_binary = any(word in settings["objective"] for word in ("binary", "logistic", "entropy"))
    return (grades > 0).astype(float) if is_binary else grades


def awkward_items(random: np.random.Generator, rows: Array, thresholds: list[list[float]], most: int) -> Array:
    """Items of floats and then of doubles, on and beside the thresholds of each feature."""
    parts = []
    for width in (np.float32, np.float64):
        columns = []
        for feature, all_bounds in enumerate(thresholds):
            bounds = random.permutation(np.unique(np.clip(all_bounds, -1e30, 1e30)))[:most].astype(width)
            beside = [np.nextafter(bounds, width(side)) for side in (-np.inf, np.inf)]
            columns.append(np.concatenate([bounds, *beside, np.array(ODD, width), rows[:10, feature].astype(width)]))
        count = max(map(len, columns))
        columns = [np.concatenate([it, rows[len(it) : count, at].astype(width)]) for at, it in enumerate(columns)]
        parts.append(np.column_stack([random.permutation(column) for column in columns]).astype(np.float64))
    return np.vstack(parts)


def record(path: Path, items: Array, predict: Callable[[Array, str], Any], has_contributions: bool) -> None:
    parts = [items, predict(items, "raw"), predict(items, "prediction")]
    contributions = predict(items[:EXPLAINED_ITEMS], "contributions") if has_contributions else []
    with path.with_suffix(".expected").open("w") as file:
        for at in range(len(items)):
            fields = [part[at] for part in parts] + list(contributions[at : at + 1])
            print(" | ".join(" ".join(map(repr, np.ravel(field).tolist())) for field in fields), file=file)


def train_lightgbm(path: Path, settings: Settings, random: np.random.Generator, size: int) -> None:
    is_large = "num_leaves" in settings
    rows, grades = training_data(random, 300 if is_large else 20)
    common = {"num_leaves": 4 + 3 * size, "min_data_in_leaf": 2, "min_data_per_group": 2, "cat_smooth": 1}
    settings = common | {"verbose": -1, "num_threads": 1, "seed": int(random.integers(1000))} | settings
    groups = [50] * 60 if settings["objective"] == "lambdarank" else None
    data = lightgbm.Dataset(rows, labels(grades, settings), group=groups, feature_name=NAMES, categorical_feature=[3])
    lightgbm.train(settings, data, size + (3 if "max_bin" in settings else 0 if is_large else 2)).save_model(path)

    model = lightgbm.Booster(model_file=path)
    thresholds: list[list[float]] = [[] for _ in NAMES]
    pending = [tree["tree_structure"] for tree in model.dump_model()["tree_info"]]
    while pending:
        node = pending.pop()
        if "split_feature" in node:
            pending += [node["left_child"], node["right_child"]]
            thresholds[node["split_feature"]] += map(float, str(node["threshold"]).split("||"))

    def predict(items: Array, kind: str) -> Any:
        return model.predict(items, raw_score=kind == "raw", pred_contrib=kind == "contributions")

    record(path, awkward_items(random, rows, thresholds, 40 * size), predict, "linear_tree" not in settings)


def train_xgboost(path: Path, settings: Settings, random: np.random.Generator, size: int) -> None:
    rows, grades = training_data(random, 20)
    types = ["q", "q", "q", "q" if settings.get("tree_method") == "exact" else "c"]
    described: Settings = {"feature_names": NAMES, "feature_types": types, "enable_categorical": True}
    groups = [50] * 60 if settings["objective"] == "rank:ndcg" else None
    settings = {"max_depth": 2 + size, "nthread": 1, "seed": int(random.integers(1000))} | settings
    data = xgboost.DMatrix(rows, labels(grades, settings), group=groups, **described)
    xgboost.train(settings, data, size + (0 if "max_leaves" in settings else 2)).save_model(path)

    model = xgboost.Booster({"nthread": 1}, model_file=path)
    booster = json.loads(model.save_raw("json"))["learner"]["gradient_booster"]
    thresholds: list[list[float]] = [[] for _ in NAMES]
    for tree in booster.get("gbtree", booster)["model"]["trees"]:
        thresholds[3] += tree["categories"]
        for feature, bound, left in zip(tree["split_indices"], tree["split_conditions"], tree["left_children"]):
            if left >= 0 and feature < len(NAMES) and types[feature] == "q":
                thresholds[feature].append(bound)

    def predict(items: Array, kind: str) -> Any:
        matrix = xgboost.DMatrix(items, **described)
        return model.predict(matrix, output_margin=kind == "raw", pred_contribs=kind == "contributions")

    # A `DMatrix` refuses infinities.
    record(path, np.clip(awkward_items(random, rows, thresholds, 40 * size), -(2.0**127), 2.0**127), predict, True)


def train_on_names(folder: Path, random: np.random.Generator) -> None:
    """Models of pandas categories, and a table of items with their scores."""
    cities, shops = ["Lima", "Oslo", "Rome", "Xian"], [10, 30, 500]
    city, shop, x = random.integers(0, 4, 500), random.integers(0, 3, 500), random.normal(size=500).round(2)
    frame = pd.DataFrame(
        {"x": x, "city": pd.Categorical.from_codes(city, cities), "shop": pd.Categorical.from_codes(shop, shops)}
    )
    target = x + 2 * (city % 2) - 3 * (shop == 1)
    frame.loc[::7, "city"] = np.nan
    frame.loc[::11, "shop"] = np.nan
    first = lightgbm.train({"verbose": -1, "num_leaves": 8, "num_threads": 1}, lightgbm.Dataset(frame, target), 3)
    first.save_model(folder / "named.txt")
    second = xgboost.XGBRegressor(
        n_estimators=9, max_depth=3, enable_categorical=True, early_stopping_rounds=2, n_jobs=1
    )
    # It stops early, on a target that it comes to overshoot.
    second.fit(frame, target, eval_set=[(frame, target / 2)], verbose=False)
    assert second.best_iteration + 1 < second.get_booster().num_boosted_rounds()
    second.save_model(folder / "named.json")
    items = frame[:40].assign(lightgbm=first.predict(frame[:40]), xgboost=second.predict(frame[:40]).astype(float))
    items.to_csv(folder / "named.csv", index=False)

    accented = frame.assign(city=frame["city"].cat.rename_categories({"Xian": "Xi\u2019an"}))
    second.fit(accented, target, eval_set=[(accented, target / 2)], verbose=False).save_model(folder / "accented.json")


def main() -> None:
    folder, seed = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else None
    random = np.random.default_rng(seed or 0)

    def size() -> int:
        return 1 if seed is None else int(random.integers(1, 8))

    for name, settings in LIGHTGBM.items():
        train_lightgbm(folder / f"lightgbm-{name}.txt", settings, random, size())
    for at, (name, settings) in enumerate(XGBOOST.items()):
        extension = "ubj" if (at + (seed or 0)) % 3 == 2 else "json"
        train_xgboost(folder / f"xgboost-{name}.{extension}", settings, random, size())
    train_on_names(folder, random)


if __name__ == "__main__":
    main()
