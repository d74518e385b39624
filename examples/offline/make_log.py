"""Generates a shop's log of searches, and writes it into the current folder as `log.parquet`."""

import numpy as np
import pandas as pd

REQUESTS, ITEMS = 4000, 30


def search_log() -> pd.DataFrame:
    """The label is 0 for an item that was passed over, 1 for a click and 2 for a purchase."""
    random, count = np.random.default_rng(1), REQUESTS * ITEMS
    log = pd.DataFrame(
        {
            "request_id": np.repeat(np.arange(REQUESTS), ITEMS),
            "relevance": random.random(count).round(3),
            "click_rate": (0.005 + random.beta(2, 20, count)).round(4),
            "rating": np.where(random.random(count) < 0.2, np.nan, random.uniform(2, 5, count).round(1)),
            "price": random.lognormal(3, 0.7, count).round(2),
            "age_days": random.integers(0, 120, count),
            "stock": random.integers(0, 30, count),
        }
    )
    # What these shoppers really want, which tuning is to find.
    appeal = 3 * log.relevance + 1.6 * np.log(log.click_rate) + 0.5 * log.rating.fillna(3.5)
    appeal += 0.5 ** (log.age_days / 10) - 0.4 * np.log(log.price) + 0.6 * random.logistic(size=count)
    return log.assign(label=np.digitize(appeal, [1.3, 2.5]) * (log.stock > 0))


if __name__ == "__main__":
    search_log().to_parquet("log.parquet")
