"""Says where in a problem's file something went wrong."""

import sys
import traceback
from types import TracebackType


class ProblemError(Exception):
    """A fault whose message needs no class name before it."""


def _place(file_name: str, frames: traceback.StackSummary) -> str:
    lines = [frame.lineno for frame in frames if frame.filename == file_name]
    return f" at {file_name}:{lines[-1]}" if lines else ""


def current_place(file_name: str) -> str:
    return _place(file_name, traceback.extract_stack())


def explain(error: BaseException, trace: TracebackType | None, file_name: str) -> str:
    """What follows "problem X fails"."""
    if isinstance(error, SyntaxError) and error.filename == file_name:
        return f" at {file_name}:{error.lineno}: {type(error).__name__}: {error.msg}"
    reason = str(error).strip()
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        reason = f"it needs the Python package '{error.name}'; install it for {sys.executable}"
    elif not isinstance(error, ProblemError):
        reason = f"{type(error).__name__}: {reason}"
    return f"{_place(file_name, traceback.extract_tb(trace))}: {reason}"
