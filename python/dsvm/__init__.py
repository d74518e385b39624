"""Ranking formulas and scripts, run by the same code as in a service, and so with the same bits.

`load` and `parse` give `Formulas`, and `compile` gives a `Script`. A `Workbench` gives what it has published.
`dsvm.spark` has the calls for Spark.
"""

from dsvm._errors import CompileError, DataError, Error, FollowError, RunError
from dsvm._following import Followed, FollowedScript, Scored, Status, Workbench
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
    "FollowError",
    "Followed",
    "FollowedScript",
    "Formulas",
    "Param",
    "RunError",
    "Scored",
    "Scores",
    "Script",
    "Status",
    "Tuning",
    "Workbench",
    "__version__",
    "compile",
    "load",
    "parse",
]
