"""Ranking formulas and scripts, run by the same code as in a service, and so with the same bits.

`load` and `parse` give `Formulas`, and `compile` gives a `Script`. `dsvm.spark` has the calls for Spark.
"""

from dsvm._errors import CompileError, DataError, Error, RunError
from dsvm._formulas import Formulas, Param, load, parse
from dsvm._native import VERSION as __version__
from dsvm._results import Comparison, Evaluation, Explanation, Scores, Tuning
from dsvm._scripts import Script, compile

__all__ = [
    "Comparison",
    "CompileError",
    "DataError",
    "Error",
    "Evaluation",
    "Explanation",
    "Formulas",
    "Param",
    "RunError",
    "Scores",
    "Script",
    "Tuning",
    "__version__",
    "compile",
    "load",
    "parse",
]
