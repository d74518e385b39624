"""Each metric against a public tool, under that tool's conventions."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy import stats
from sklearn.metrics import ndcg_score, roc_auc_score

import dsvm

BASE = dsvm.parse("score = x")
OTHER = BASE.with_overlay(text="score = z", name="other.dsf")


def generated(seed, requests=120):
    """It has ties, requests with no positives, and both short and long requests."""
    random = np.random.default_rng(seed)
    ids = np.repeat(np.arange(requests), random.choice([2, 5, 17, 90, 300], requests))
    labels = random.choice(4, len(ids), p=[0.8, 0.1, 0.06, 0.04]) * (ids % 7 > 0)
    x, z = (np.round(random.normal(size=len(ids)) + 0.4 * labels, digits) for digits in (1, 2))
    return pd.DataFrame({"q": ids, "x": x, "z": z, "y": labels})


@pytest.fixture(params=range(2))
def log(request):
    return generated(request.param)


def evaluate(log, metrics, **conventions):
    return BASE.evaluate(log, request_id="q", label="y", metrics=metrics, overlays=OTHER, **conventions)


@pytest.mark.parametrize("cutoff", [1, 3, 10, 40, None])
def test_ndcg_is_that_of_scikit_learn(log, cutoff):
    metric = f"ndcg@{cutoff}" if cutoff else "ndcg"
    for gain, convert in [("linear", lambda y: y), ("exponential", lambda y: 2.0**y - 1)]:
        expected = [ndcg_score([convert(it.y)], [it.x], k=cutoff) for _, it in log.groupby("q")]
        found = evaluate(log, metric, gain=gain, no_positives=0)
        np.testing.assert_allclose(found.per_request[metric]["base"], expected, atol=1e-12)
        assert found.metrics[metric]["base"] == pytest.approx(np.mean(expected), abs=1e-12)


def test_ndcg_and_map_are_those_of_lightgbm(log):
    # With nothing to learn from, its scores stay the initial ones.
    data = lightgbm.Dataset(np.zeros((len(log), 1)), log.y, group=log.groupby("q").size(), init_score=log.x)
    settings = {"objective": "lambdarank", "metric": ["ndcg", "map"], "eval_at": [5, 1000], "verbose": -1}
    expected = {it[1]: it[2] for it in lightgbm.Booster(settings, data).eval_train()}
    # Its map@5 divides by at most 5, where trec_eval and dsvm divide by all positives.
    metrics = ["ndcg@5", "ndcg@1000", "map@1000"]
    found = evaluate(log, metrics, ties="input", no_positives=1).metrics
    assert {it: found[it]["base"] for it in metrics} == pytest.approx({it: expected[it] for it in metrics}, abs=1e-12)


def test_the_ranking_metrics_are_those_of_trec_eval(log):
    names = {"ndcg@10": "ndcg_cut_10", "ndcg": "ndcg", "mrr": "recip_rank", "map": "map", "map@10": "map_cut_10"}
    names |= {"precision@10": "P_10", "recall@10": "recall_10"}

    # It breaks ties by falling document id.
    def by_request(column, convert):
        groups = log.groupby("q")[column]
        return {str(q): {f"{999_999 - row}": convert(it) for row, it in rows.items()} for q, rows in groups}

    expected = pytrec_eval.RelevanceEvaluator(by_request("y", int), set(names.values())).evaluate(
        by_request("x", float)
    )
    found = evaluate(log, names, gain="linear", ties="input", no_positives=0)
    for metric, name in names.items():
        values = [expected[str(q)][name] for q in found.request_ids]
        np.testing.assert_allclose(found.per_request[metric]["base"], values, atol=1e-12)


def test_auc_and_gauc_are_those_of_scikit_learn(log):
    mixed = [it for _, it in log.groupby("q") if (it.y > 0).nunique() == 2]
    gauc = np.average([roc_auc_score(it.y > 0, it.x) for it in mixed], weights=[len(it) for it in mixed])
    found = evaluate(log, ["auc", "gauc"]).metrics
    assert found["auc"]["base"] == pytest.approx(roc_auc_score(log.y > 0, log.x), abs=1e-12)
    assert found["gauc"]["base"] == pytest.approx(gauc, abs=1e-12)


@pytest.mark.parametrize("requests", [4, 30, 1500])
def test_the_interval_and_the_test_are_those_of_scipy(requests):
    found = evaluate(generated(3, requests), "ndcg@10", no_positives=0)
    base, other = found.per_request["ndcg@10"].values()
    expected, comparison = stats.ttest_rel(other, base), found.comparisons["ndcg@10"]["other.dsf"]
    assert comparison["p_value"] == pytest.approx(expected.pvalue, rel=1e-8)
    assert comparison["interval"] == pytest.approx(list(expected.confidence_interval()), rel=1e-8)
    assert [comparison["wins"], comparison["losses"]] == [sum(other > base + 1e-12), sum(other < base - 1e-12)]
    assert comparison["worst"][0]["request"] == np.argmin(other - base)


def test_the_test_is_right_for_a_million_requests():
    random, count = np.random.default_rng(1), 1_000_000
    frame = {"q": np.arange(count), "x": random.random(count), "z": random.random(count), "y": np.ones(count)}
    base = dsvm.parse("score = 1\nparam side = 0\ndrop if if(side, z, x) < 0.5")
    found = base.evaluate(
        frame, request_id="q", label="y", metrics="mrr", overlays=base.with_overlay(text="param side = 1")
    )
    expected = stats.ttest_rel(*found.per_request["mrr"].values())
    assert found.comparisons["mrr"]["overlay.dsf"]["p_value"] == pytest.approx(expected.pvalue, rel=1e-6)


@pytest.mark.parametrize("metric", ["auc", "gauc"])
def test_the_error_of_a_ratio_is_near_the_jackknifes(metric):
    log = generated(4, 150).groupby("q").head(20)
    left_out = [evaluate(log[log.q != q], metric).comparisons[metric]["other.dsf"]["difference"] for q in range(150)]
    low, high = evaluate(log, metric).comparisons[metric]["other.dsf"]["interval"]
    assert (high - low) / 2 == pytest.approx(stats.t.ppf(0.975, 149) * np.sqrt(149 * np.var(left_out)), rel=0.03)


def test_the_command_gives_the_same_report(log, command, tmp_path):
    log.to_parquet("log.parquet")
    (tmp_path / "base.dsf").write_text("score = x")
    (tmp_path / "other.dsf").write_text("score = z")
    options = "eval base.dsf --overlay other.dsf --items log.parquet --request-id q --label y --metric map,auc,gauc"
    found = evaluate(log, ["map", "auc", "gauc"])
    assert json.loads(command(*options.split(), "--json")) == found.details
    assert command(*options.split()) == found.text
