class Error(Exception):
    """Any failure of dsvm's. Its message is the one that the command gives."""


class CompileError(Error):
    """Formulas or a script do not load, or do not fit the types of the data."""


class DataError(Error, ValueError):
    """The fault is in the data or in an argument."""


class RunError(Error, RuntimeError):
    """Formulas or a script have failed as they ran."""


class FollowError(Error):
    """There is no version to start with: none on disk, none from the workbench, and none built in."""
