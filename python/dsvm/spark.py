"""Scores and evaluates a Spark DataFrame by request. The executors need dsvm and pyarrow installed.

Spark cuts its Arrow batches anywhere. So the rows are shuffled by request and sorted, and a request that
straddles batches is put together again.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import DoubleType, StructField, StructType

from dsvm import _native
from dsvm._errors import DataError
from dsvm._formulas import Formulas, Gain, Log, NoPositives, Overlays, Request, Ties, as_dict, as_names
from dsvm._results import Evaluation, finished

__all__ = ["evaluate", "score"]


def score(
    formulas: Formulas,
    frame: DataFrame,
    request: Request = None,
    *,
    request_id: str | None = None,
    order_by: str | Sequence[str] = (),
    outputs: str | Iterable[str] | None = None,
) -> DataFrame:
    """`frame` with a column for each output, which is null where that is missing. A dropped item has no row.

    Formulas with a function over the batch need `request_id`, and in `order_by` the columns that give a request's rows
    the order that the service had. Other formulas need no shuffle.
    """
    names = None if outputs is None else as_names(outputs)
    ids = None
    if formulas._native.uses_batch_functions(names):
        if request_id is None or not order_by:
            raise DataError("these formulas have a function over the batch, so they need request_id and order_by")
        ids = request_id
    # This raises on the driver for formulas that do not fit the columns.
    added = list(formulas.score(_no_rows(frame), request, request_id=request_id, outputs=names))
    kept = [position for position, name in enumerate(frame.columns) if name not in added]

    def score_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in _whole_requests(batches, ids):
            scores = formulas.score(table, request, request_id=ids, outputs=names, threads=1)
            scored = table.select(kept)
            for name, values in scores.items():
                if values.dtype != np.float64:
                    raise DataError(f"`{name}` has an integer that a column of doubles would round")
                scored = scored.append_column(name, pa.array(values, mask=scores.missing(name)))
            dropped = scores.dropped
            yield from (scored.filter(~dropped) if dropped.any() else scored).to_batches()

    fields = [frame.schema.fields[position] for position in kept] + [StructField(name, DoubleType()) for name in added]
    arranged = frame if ids is None else _by_request(frame, ids, as_names(order_by))
    return arranged.mapInArrow(score_partition, StructType(fields))


def evaluate(
    formulas: Formulas,
    frame: DataFrame,
    *,
    request_id: str,
    label: str,
    order_by: str | Sequence[str] = (),
    overlays: Overlays = (),
    metrics: str | Iterable[str] = "ndcg@10",
    request: Request = None,
    output: str | None = None,
    gain: Gain = "exponential",
    ties: Ties = "average",
    no_positives: NoPositives = "skip",
    worst: int = 3,
) -> Evaluation:
    """As `Formulas.evaluate`, with any metric but `auc`. Only sums reach the driver, so there are no values by request.

    `order_by` is needed as for `score`, and also if ties keep their input order.
    """
    names, arms = formulas._arms(overlays)
    outputs = None if output is None else [output]
    if not order_by and (ties == "input" or any(arm._native.uses_batch_functions(outputs) for arm in arms)):
        raise DataError("the result depends on the order of each request's rows, so it needs order_by")
    plan = (names, as_names(metrics), [gain, ties, str(no_positives)], worst, False)
    settings, order = as_dict(request), as_names(order_by)

    def sums_of(tables: Iterable[pa.Table]) -> bytes:
        evaluation = _native.Evaluation(*plan)
        for table in tables:
            evaluation.add([arm._native for arm in arms], Log(table, request_id, label, settings, output, 1))
        return evaluation.to_bytes()

    def evaluate_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"sums": [sums_of(_whole_requests(batches, request_id))]})

    # This raises on the driver for formulas that do not fit the columns.
    sums_of([_no_rows(frame)])
    inputs = [name for arm in arms for name in arm.inputs] + [request_id, label, *order]
    used = [name for name in frame.columns if any(it == name or it.startswith(f"{name}.") for it in inputs)]
    arranged = _by_request(frame.select(*map(_quoted, used)), request_id, order)
    total = _native.Evaluation(*plan)
    for row in arranged.mapInArrow(evaluate_partition, "sums binary").collect():
        total.merge(bytes(row.sums))
    return finished(total)


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _no_rows(frame: DataFrame) -> pa.Table:
    return to_arrow_schema(frame.schema, timezone="UTC").empty_table()


def _by_request(frame: DataFrame, request_id: str, order: list[str]) -> DataFrame:
    for name in [request_id, *order]:
        if name not in frame.columns:
            raise DataError(f"there is no column `{name}` to arrange the rows by")
    return frame.repartition(_quoted(request_id)).sortWithinPartitions(*map(_quoted, [request_id, *order]))


def _whole_requests(batches: Iterable[pa.RecordBatch], request_id: str | None) -> Iterator[pa.Table]:
    """Tables that end only where a request does. The rows of each request must be together."""
    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        if request_id is None:
            yield pa.Table.from_batches([batch])
            continue
        ids = batch.column(request_id)
        if ids.null_count:
            raise DataError("a row has no request id")
        last_start = pc.index(ids, ids[-1]).as_py()
        if last_start > 0 or waiting and waiting[-1].column(request_id)[-1] != ids[-1]:
            yield pa.Table.from_batches([*waiting, batch.slice(0, last_start)])
            waiting = []
        waiting.append(batch.slice(last_start))
    if waiting:
        yield pa.Table.from_batches(waiting)
