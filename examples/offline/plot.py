"""Reads `log.parquet` and `tuned.dsf` from the current folder, and draws what the overlays do, as `offline.png`."""

import matplotlib.pyplot as plt
import pandas as pd

import dsvm

CUTOFFS = [1, 3, 5, 10, 20]
OVERLAYS = ["cheaper.dsf", "tuned.dsf"]


def main() -> None:
    metrics = [f"ndcg@{cutoff}" for cutoff in CUTOFFS]
    log, shop = pd.read_parquet("log.parquet"), dsvm.load("shop.dsf")
    evaluation = shop.evaluate(log, request_id="request_id", label="label", overlays=OVERLAYS, metrics=metrics)

    figure, (by_cutoff, by_request) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    for overlay in OVERLAYS:
        comparisons = [evaluation.comparisons[metric][overlay] for metric in metrics]
        margins = [it["interval"][1] - it["difference"] for it in comparisons]
        by_cutoff.errorbar(CUTOFFS, [it["difference"] for it in comparisons], margins, marker="o", label=overlay)
        values = evaluation.per_request["ndcg@10"]
        by_request.hist(values[overlay] - values["base"], bins=41, range=(-0.6, 0.6), histtype="step", log=True)
    by_cutoff.axhline(0, color="grey", linewidth=0.8)
    by_cutoff.set(title="NDCG minus the base's, with 95% intervals", xlabel="cutoff", xticks=CUTOFFS)
    by_cutoff.legend(loc="center right")
    by_request.set(title="Each request", xlabel="NDCG@10 minus the base's", ylabel="requests")
    figure.savefig("offline.png", dpi=90)


if __name__ == "__main__":
    main()
