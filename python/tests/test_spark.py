import os
import sys

import pyarrow.compute as pc
import pytest
from conftest import SERVED
from pyspark.sql import SparkSession

import dsvm
import dsvm.spark

BY_REQUEST = {"request": {"liked": [20]}, "request_id": "request_id"}


@pytest.fixture(scope="module")
def frame():
    """Its rows are shuffled, and most requests straddle its batches."""
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.ui.enabled": False,
        "spark.sql.shuffle.partitions": 3,
        "spark.sql.adaptive.enabled": False,
        "spark.sql.execution.arrow.maxRecordsPerBatch": 7,
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        yield spark.read.parquet(str(SERVED / "log.parquet")).repartition(4)


def test_scores_are_the_bits_of_the_service(frame, blend, served):
    scored = dsvm.spark.score(blend, frame, order_by="position", **BY_REQUEST).toArrow().sort_by("position")
    kept = served.filter(pc.is_valid(served["served"]))
    assert scored.column_names == [*served.column_names, "score"]
    assert scored["score"].to_pylist() == kept["served"].to_pylist()


def test_formulas_of_single_items_need_no_order(frame, served):
    scored = dsvm.spark.score(dsvm.parse("served = 2 * x"), frame).toArrow().sort_by("position")
    assert scored["served"].to_pylist() == pc.multiply(served["x"], 2).to_pylist()


def test_an_evaluation_is_that_of_one_machine(frame, blend, served):
    overlays = {"plain": blend.with_overlay(text="param w_model = 0")}
    arguments = BY_REQUEST | {"label": "label", "overlays": overlays, "metrics": ["ndcg@5", "map", "gauc"]}
    assert dsvm.spark.evaluate(blend, frame, order_by="position", **arguments) == blend.evaluate(served, **arguments)


def test_mistakes_are_refused_before_any_job(frame, blend):
    with pytest.raises(dsvm.DataError, match="need request_id and order_by"):
        dsvm.spark.score(blend, frame, **BY_REQUEST)
    with pytest.raises(dsvm.CompileError, match="did you mean `shop`"):
        dsvm.spark.score(dsvm.parse("score = shopp"), frame)
    with pytest.raises(dsvm.DataError, match="gauc can"):
        dsvm.spark.evaluate(blend, frame, order_by="position", label="label", metrics="auc", **BY_REQUEST)
