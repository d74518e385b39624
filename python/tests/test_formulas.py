import datetime
import decimal
import pickle
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ROOT, SERVED

import dsvm

LIKED = {"liked": [20]}


def as_numpy(table):
    columns = {name: table[name].to_numpy() for name in table.column_names}
    return columns | {"vector": np.stack(columns["vector"]), "city": columns["city"].astype(str)}


FRAMES = {
    "pyarrow": lambda table: table,
    "record batch": lambda table: table.combine_chunks().to_batches()[0],
    "stream": lambda table: table.to_reader(max_chunksize=7),
    "pandas": lambda table: table.to_pandas(),
    "pandas with categories": lambda table: table.to_pandas(strings_to_categorical=True).convert_dtypes(),
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.from_arrow,
    "Polars with NaN": lambda table: pl.from_arrow(table).with_columns(pl.col("x").fill_null(float("nan"))),
    "NumPy": as_numpy,
    "mixed": lambda table: (
        as_numpy(table) | {"x": pa.chunked_array(table["x"].to_pylist()[i : i + 9] for i in range(0, len(table), 9))}
    ),
}


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_every_frame_gets_the_bits_of_the_service(blend, served, convert):
    scores = blend.score(convert(served), LIKED, request_id="request_id")
    np.testing.assert_array_equal(scores["score"], served["served"].to_numpy(), strict=True)
    assert scores.dropped.tolist() == served["served"].is_null().to_pylist()


def test_requests_may_be_interleaved(blend, served):
    mixed = served.take(np.argsort(served.to_pandas().groupby("request_id").cumcount().to_numpy(), kind="stable"))
    scores = blend.score(mixed, LIKED, request_id="request_id")
    np.testing.assert_array_equal(scores["score"], mixed["served"].to_numpy())
    assert scores.dropped.tolist() == mixed["served"].is_null().to_pylist()
    assert blend.explain(mixed, 40, LIKED, request_id="request_id").values["score"] == mixed["served"][40].as_py()
    with pytest.warns(UserWarning, match='pass request_id="request_id"'):
        blend.score(mixed, LIKED)


def test_chunks_threads_and_a_late_nan_change_nothing():
    formulas, x = dsvm.parse("score = if(missing(x), -1, x + y)"), np.arange(100_000.0)
    x[70_001] = np.nan
    expected = np.where(np.isnan(x), -1, x + 1)
    y = pa.chunked_array([np.ones(3), [], np.ones(len(x) - 3)], pa.float64())
    for threads in (1, 3):
        np.testing.assert_array_equal(formulas.score({"x": x, "y": y}, threads=threads)["score"], expected)


@pytest.mark.parametrize(
    ("column", "formula", "expected"),
    [
        (np.array([1, 2], ">i2"), "x", [1, 2]),
        (np.arange(4.0)[::2], "x", [0, 2]),
        (np.array([0.5, np.inf], np.float16), "x", [0.5, np.inf]),
        (np.array([True, False]), "x + 1", [2, 1]),
        (np.ma.array([1, 2], mask=[True, False]), "default(x, 9)", [9, 2]),
        (np.array(["1970-01-02", "NaT"], "M8[D]"), "default(x, 9)", [86400, 9]),
        (pd.Series(pd.to_datetime(["1970-01-01T01:00:01.5+01:00", None])), "default(x, 9)", [1.5, 9]),
        (pd.Series([1, None], dtype="Int64"), "missing(x)", [0, 1]),
        (pd.Series(["a", np.nan, pd.NA], dtype=object), "default(x == 'a', 9)", [1, 9, 9]),
        (pd.Series([{"a": 2}, None]), "default(x['a'], 9)", [2, 9]),
        (pd.Series([np.array([3.0], np.float32), None]), "default(dot(x, x), 1)", [9, 1]),
        (pl.Series([None, None]), "missing(x)", [1, 1]),
        (pl.Series(["a", "b"], dtype=pl.Categorical), "x == 'b'", [0, 1]),
        (pl.Series([{"age": 3}, None]), "default(x.age, 9)", [3, 9]),
        (pa.array([[1], [2, 3], []]).slice(1), "len(x)", [2, 0]),
        ([["a"], [], None], "default('a' in x, 9)", [1, 0, 9]),
        ([decimal.Decimal("1.1"), datetime.date(1970, 1, 2)], "x", [1.1, 86400]),
        ([], "rank(x)", []),
    ],
)
def test_columns_of_each_kind(column, formula, expected):
    assert dsvm.parse(f"score = {formula}").score({"x": column})["score"].tolist() == expected


def test_request_values_of_each_kind():
    formulas = dsvm.parse("param w = 2\nscore = w * default(city == place, 5) + (city in liked) + boosts[city] + t")
    request = {"place": None, "liked": [], "boosts": {"a": 0.5}, "t": datetime.datetime(1970, 1, 1, 0, 1)}
    assert formulas.score({"city": ["a"]}, request)["score"] == [70.5]
    assert formulas.score({"city": ["a"]}, request | {"w": np.int8(1), "place": "a", "liked": {"a"}})["score"] == [62.5]
    assert formulas.params == {"w": dsvm.Param(2, None)}


def test_missing_dropped_and_long_results_are_told_apart():
    formulas = dsvm.parse("score = x / x\nnext = id + 1\ndrop if x == 2")
    scores = formulas.score({"x": [None, 0, 1, 2], "id": [2**60, 1, 2, 3]})
    assert scores.missing("score").tolist() == [True, False, False, False]
    assert scores.dropped.tolist() == [False, False, False, True]
    assert scores["next"][0] == 2**60 + 1
    assert list(formulas.score({"x": [1], "id": [1]}, outputs="next")) == ["next"]


def test_numbers_are_not_copied():
    values, formulas = np.ones(500_000), dsvm.parse("score = a + b")
    for frame in (pd.DataFrame({"a": values, "b": values}), pa.table({"a": values, "b": values})):
        formulas.score(frame)
        tracemalloc.start()
        formulas.score(frame)
        assert tracemalloc.get_traced_memory()[1] < 1.1 * values.nbytes
        tracemalloc.stop()


def test_a_pickle_needs_no_file(tmp_path, served):
    shutil.copy(ROOT / "model/tests/fixtures/named.txt", tmp_path)
    (tmp_path / "half.ds").write_text("double half(double x) { return x / 2; }")
    (tmp_path / "base.dsf").write_text("import 'half.ds'\nscore = half(lightgbm('named.txt'))")
    formulas = dsvm.load(tmp_path / "base.dsf").with_overlay(text="score = score + 1")
    pickled, expected = pickle.dumps(formulas), formulas.score(served)["score"]
    shutil.rmtree(tmp_path)
    again = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    np.testing.assert_array_equal(again.score(served)["score"], expected)


def test_reports_and_errors_are_those_of_the_command(command, tmp_path, blend, served):
    data = ["--items", SERVED / "log.parquet", "--request-id", "request_id", "--set", "liked=[20]"]
    explained = blend.explain(served, 4, LIKED, request_id="request_id")
    assert explained.text == command("score", SERVED / "blend.dsf", *data, "--explain", 5)

    (tmp_path / "trial.dsf").write_text("param w_model = 0")
    compared = blend.compare("trial.dsf", served, LIKED)
    printed = command("diff", SERVED / "blend.dsf", "trial.dsf", *data)
    assert compared.text.split("biggest")[0] == printed.split("biggest")[0]
    assert f"row {compared.details['score']['moves'][0]['row'] + 1}: rank" in printed

    (tmp_path / "bad.dsf").write_text("score = shopp + 1")
    with pytest.raises(dsvm.CompileError, match="did you mean `shop`") as raised:
        dsvm.load("bad.dsf").score(served)
    assert command("score", "bad.dsf", *data[:2], code=65).startswith(str(raised.value))


@pytest.mark.parametrize(
    ("frame", "arguments", "message"),
    [
        ({"x": [1], "y": [1, 2]}, {}, "`y` has 2 values, and `x` has 1"),
        ({"x": [1], "y": 2}, {}, "column `y`: it is one value"),
        ({"x": [1], "y": [object()]}, {}, "column `y`: formulas cannot read a value of the type object"),
        ({"x": [1], "y": [2**70]}, {}, "does not fit 64 bits"),
        ({"x": [1], "y": [1]}, {"request": {"y": 1}}, "`y` is a column"),
        ({"x": [1], "y": [1]}, {"request": {"wieght": 1}}, "did you mean `weight`"),
        ({"x": [1], "y": [1]}, {"request": {"weight": "a"}}, "must be one number"),
        ({"x": [1], "y": [1], "q": [None]}, {"request_id": "q"}, "row 0 has no request id"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "y", "y"]), {}, "two columns"),
        (pl.LazyFrame({"x": [1]}), {}, "collect"),
        ([1, 2], {}, "not list"),
    ],
)
def test_bad_data_is_refused(frame, arguments, message):
    with pytest.raises(dsvm.DataError, match=message):
        dsvm.parse("param weight = 1\nscore = rank(x + weight * y)").score(frame, **arguments)


def test_tuning_gives_the_overlay_of_the_command(command, tmp_path, blend, served):
    seen = []
    tuning = blend.tune(
        served, request_id="request_id", label="label", request=LIKED, seed=3, progress=lambda *it: seen.append(it)
    )
    data = ["--items", SERVED / "log.parquet", "--request-id", "request_id", "--set", "liked=[20]"]
    command("tune", SERVED / "blend.dsf", *data, "--label", "label", "--seed", 3, "-o", "tuned.dsf")
    assert (tmp_path / "tuned.dsf").read_text() == tuning.overlay
    assert blend.with_overlay(text=tuning.overlay).params["w_model"].default == tuning.params["w_model"]
    assert seen[-1][0] == tuning.details["candidates"] and not tuning.is_gain
    with pytest.raises(ZeroDivisionError):
        blend.tune(served, request_id="request_id", label="label", request=LIKED, progress=lambda *_: 1 / 0)
