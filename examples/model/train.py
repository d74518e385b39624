"""Trains a ranker on a generated click log, and writes `ranker.txt` and `items.csv` into the current folder."""

import lightgbm
import numpy as np
import pandas as pd

REQUESTS, ITEMS = 500, 40


def click_log() -> pd.DataFrame:
    random, count = np.random.default_rng(1), REQUESTS * ITEMS
    views = random.integers(10, 1000, count)
    log = pd.DataFrame(
        {
            "views": views,
            "clicks": random.binomial(views, random.beta(2, 20, count)),
            "price": np.where(random.random(count) < 0.1, np.nan, random.lognormal(3, 1, count).round(2)),
            "kind": pd.Categorical(random.choice(["book", "game", "toy"], count)),
            "age_days": random.integers(0, 60, count),
            "stock": random.integers(0, 9, count),
        }
    )
    log["ctr"] = log.clicks / log.views
    appeal = 20 * log.ctr - np.log1p(log.price.fillna(20)) + (log.kind == "game")
    log["clicked"] = appeal + random.logistic(size=count) > 1
    return log


def main() -> None:
    log, features = click_log(), ["ctr", "price", "kind"]
    data = lightgbm.Dataset(log[features], log.clicked, group=[ITEMS] * REQUESTS)
    ranker = lightgbm.train({"objective": "lambdarank", "verbose": -1}, data, num_boost_round=50)
    ranker.save_model("ranker.txt")

    # The items of one request, with LightGBM's own score to compare. The formulas compute `ctr`.
    request = log.head(ITEMS)
    request = request.assign(in_python=ranker.predict(request[features]))
    request.drop(columns=["ctr", "clicked"]).to_csv("items.csv", index=False)


if __name__ == "__main__":
    main()
