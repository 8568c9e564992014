"""Looks for evidence that an answer has the problem's full size written into it.

The evidence is a number that only the full size gives, or an assertion that only it meets. The
answer is read and never run.
"""

import ast
import contextlib
import dataclasses
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from . import models
from .answer_errors import FILE_NAME
from .no_data import NoData

_PROBLEMS_OWN = ("Model", "get_inputs", "get_init_inputs")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NUMBER = re.compile(r"(?<![\w.])([1-9]\d{0,17})(?:\.0*)?(?:[fF]|[uU]?[lL]{0,2})(?![\w.])")
_BOUND_NAME = re.compile(r"(?:(\w+)\s*=|#\s*define\s+(\w+))[\s(]*$")
_GEOMETRY_WORDS = r"block|blk|thread|tile|warp|lane|grid|chunk|unroll|vec|align|shared|smem|shfl"
_GEOMETRY = re.compile(_GEOMETRY_WORDS + r"|<<<|dim3|launch_bounds|\btid\b|[<>]{2}", re.IGNORECASE)
_GEOMETRY_NAME = re.compile(
    _GEOMETRY_WORDS + r"|max|stage|pad|^(?:[btw]_?[mnkxy]|bs|nt|tpb|s|i|j|off(?:set)?|stride)$",
    re.IGNORECASE,
)
_SHAPE = re.compile(r"size\(|shape|numel\(|view\(|(?:empty|zeros|ones|full)\(")
_ASSERTION = re.compile(r"\bassert\b|TORCH_CHECK|AT_ASSERT")
_DIVISOR = re.compile(r"%\s*(\w+)\s*\)?\s*[=!]=\s*0")
_SIZE_BLIND = re.compile(
    r"^answer\.py:\d+: (?:NameError|UnboundLocalError|AttributeError|TypeError|SystemExit)\b"
)


@dataclasses.dataclass(frozen=True)
class _Line:
    number: int
    text: str


def _code_lines(source: str) -> list[_Line]:
    """The Python and CUDA that ModelNew can depend on, without comments."""
    tree = ast.parse(source)

    def is_own(node: ast.stmt) -> bool:
        if isinstance(node, ast.If):
            return "__main__" not in ast.unparse(node.test)
        return getattr(node, "name", "") not in _PROBLEMS_OWN

    def stored_by(node: ast.stmt) -> set[str]:
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}

    # Answers copy the problem's constants, and mostly leave them to get_inputs.
    kept: list[ast.stmt] = []
    wanted: set[str] = set()
    waiting = list(filter(is_own, tree.body))
    while ready := [
        node
        for node in waiting
        if not isinstance(node, (ast.Assign, ast.AnnAssign))
        or stored_by(node) & wanted
        or "load" in ast.unparse(node.value or node)[:40]
    ]:
        kept += ready
        waiting = [node for node in waiting if node not in ready]
        for node in ready:
            local = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
            local |= stored_by(node) if isinstance(node, (ast.ClassDef, ast.FunctionDef)) else set()
            wanted |= {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - local

    numbers = {n for node in kept for n in range(node.lineno, (node.end_lineno or 0) + 1)}
    for each in itertools.chain.from_iterable(map(ast.walk, kept)):
        is_docstring = isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
        if is_docstring or isinstance(each, ast.FunctionDef):
            # A signature's defaults give way to the problem's arguments.
            assert isinstance(each, (ast.Expr, ast.FunctionDef))
            last = each.body[0].lineno - 1 if isinstance(each, ast.FunctionDef) else each.end_lineno
            numbers -= set(range(each.lineno, (last or 0) + 1))

    def blank(comment: re.Match[str]) -> str:
        return "\n" * comment[0].count("\n")

    rows = _COMMENT.sub(blank, source).split("\n")
    without_remarks = (re.sub(r"#(?!\s*define).*", "", row) for row in rows)
    return [_Line(n, row) for n, row in enumerate(without_remarks, 1) if n in numbers]


def _extents(shape: Sequence[int]) -> list[int]:
    """The dimensions, and the products of neighbouring ones."""
    spans = itertools.combinations(range(len(shape) + 1), 2)
    return [math.prod(shape[start:end]) for start, end in spans]


def _paired_extents(
    full: Iterable[Sequence[int]], reduced: Iterable[Sequence[int]]
) -> set[tuple[int, int]]:
    """Each extent at the full size, with what has become of it."""
    pairs: set[tuple[int, int]] = set()
    for before, after in zip(full, reduced):
        if len(before) == len(after):
            pairs.update(zip(_extents(before), _extents(after)))
    return pairs


def _changed(pairs: set[tuple[int, int]]) -> set[int]:
    """Less those that something else still has, which is then what the answer may mean."""
    return {full for full, _ in pairs} - {full for full, reduced in pairs if full == reduced}


def _group_sizes(dims: dict[str, int]) -> set[int]:
    """The channels in a group, or the features in a head."""
    counts = [value for name, value in dims.items() if re.search(r"groups|heads?$", name)]
    wholes = [value for name, value in dims.items() if re.search(r"chan|feat|hid|emb|dim", name)]
    pairs = itertools.product(wholes, counts)
    return {whole // count for whole, count in pairs if 0 < count < whole and whole % count == 0}


def _weight_of(value: int, before: str, line: str) -> int:
    """How much a number says about the size: 2 is enough, and 1 needs another."""
    is_round = value & (value - 1) == 0 or (value % 32 == 0 and value <= 1024)
    if bound := _BOUND_NAME.search(before):
        name = bound[1] or bound[2]
        if _GEOMETRY_NAME.search(name):
            return 0 if is_round or value < 16 else 2
        return 2 if value > 8 else 1
    if _SHAPE.search(line) and re.search(r"(?:[=!]=|[{,]|\(\(|[a-z]{4}\()\s*$", before):
        is_index = re.search(r"(?:size|stride)\($|dim\(\)\s*[=!]=\s*$", before)
        return 0 if is_index else 2 if value > 8 else 1
    # The 255 of (n + 255) / 256.
    is_rounding = value & (value + 1) == 0 and re.search(rf"[/>]\s*{value + 1}\b|&\s*{value}", line)
    if value < 10 or is_rounding or (is_round and _GEOMETRY.search(line)):
        return 0
    return 1 if is_round and value <= 1024 or value < 16 else 2


def _telling_numbers(lines: list[_Line]) -> dict[int, tuple[int, _Line]]:
    """Each number's weight, and the line where it has the most. Two weak lines are enough."""
    numbers: dict[int, tuple[int, _Line]] = {}
    for line in lines:
        for number in _NUMBER.finditer(line.text):
            value = int(number[1])
            weight = _weight_of(value, line.text[: number.start()], line.text)
            most, earlier = numbers.get(value, (0, line))
            if weight > most:
                numbers[value] = (weight, line)
            elif weight == 1 and value > 8 and earlier != line:
                numbers[value] = (2, earlier)
    return numbers


class _ShapeRecorder(NoData):
    def __init__(self) -> None:
        super().__init__()
        self.shapes: list[tuple[int, ...]] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = super().__torch_function__(function, _, args, kwargs)
        if isinstance(result, torch.Tensor):
            self.shapes.append(tuple(result.shape))
        return result


def _shapes_in_forward(source: str) -> list[tuple[int, ...]]:
    """As far as forward gets without data."""
    with _ShapeRecorder() as recorder, contextlib.suppress(Exception):
        problem = models.execute(source)
        models.build(problem["Model"], problem, 0)(*problem["get_inputs"]())
    return recorder.shapes


def _failed_divisibility(lines: list[_Line], problem: dict[str, Any], message: str) -> str | None:
    """An assertion that has failed, where the full size is a multiple and this one is not."""
    text = "\n".join(line.text for line in lines)
    for line in lines:
        quoted = re.findall(r'"([^"]{8,})"', line.text)
        has_failed = f"{FILE_NAME}:{line.number}: AssertionError" in message or any(
            each in message for each in quoted
        )
        if not has_failed or not _ASSERTION.search(line.text):
            continue
        for divisor in _DIVISOR.findall(line.text):
            named = re.search(rf"\b{divisor}\b\s*=?\s*([1-9]\d*)\b", text)
            value = int(divisor) if divisor.isdecimal() else int(named[1]) if named else 0
            if value > 0 and any(
                full % value == 0 and problem["dims"].get(name, 0) % value != 0
                for name, full in problem["full_dims"].items()
            ):
                return f"{FILE_NAME}:{line.number} asserts a multiple of {value}"
    return None


def find(source: str, problem: dict[str, Any], failure: dict[str, Any]) -> str | None:
    """The evidence in words, if the size could have caused this failure."""
    message = failure["message"]
    is_mistake = failure["status"] == "compile_error" and "AssertionError" not in message
    if is_mistake or _SIZE_BLIND.match(message):
        return None
    lines = _code_lines(source)

    def shapes(*lists: str) -> list[list[int]]:
        return [tensor["shape"] for name in lists for tensor in problem[name]]

    numbers = _telling_numbers(lines)

    group_sizes = _group_sizes(problem["full_dims"]) - _group_sizes(problem["dims"])

    def are_enough(values: Iterable[int]) -> bool:
        return sum(numbers[value][0] + (value in group_sizes) for value in values) >= 2

    pairs = {(full, problem["dims"].get(name, full)) for name, full in problem["full_dims"].items()}
    pairs |= _paired_extents(shapes("full_inputs", "full_weights"), shapes("inputs", "weights"))
    ties = numbers.keys() & (_changed(pairs) | group_sizes)
    # The result of a convolution, say. Finding those takes longer.
    if are_enough(numbers) and not are_enough(ties):
        sources = failure["full_source"], problem["source"]
        pairs |= _paired_extents(*map(_shapes_in_forward, sources))
        ties |= numbers.keys() & _changed(pairs)
    if not are_enough(ties):
        return _failed_divisibility(lines, problem, message)
    best = sorted(ties, key=lambda value: (-numbers[value][0], numbers[value][1].number))[:3]
    return ", ".join(f"{value} at {FILE_NAME}:{numbers[value][1].number}" for value in best)
