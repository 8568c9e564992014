"""Finds the built-in problem that a file is, and takes the file to that problem's small size."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .constants import Number
from .outline import Json, Observer, Outline

Dims = dict[str, int]
# For an id, dimensions that replace the small ones, and whether to trace forward: the built-in
# problem's description as JSON. It is null where the problem refuses those dimensions.
Describer = Callable[[str, Dims, bool], str]

_DIM = re.compile(r'dim\("(\w+)", \{\.full = (\d+), \.small = (\d+)\}')
_NUMBERED = re.compile(r"(?:l|level)_?(\d+)_(?:p|problem)_?(\d+)(?:\D|$)", re.IGNORECASE)
_MAX_UNNAMED_CANDIDATES = 4
# The share of their operators that the two must have in common.
_MIN_LIKENESS_IF_NAMED = 0.5
_MIN_LIKENESS = 0.75
_COPIES = {"to", "detach", "clone", "contiguous", "copy", "lift_fresh"}
_SYNONYMS = {
    **dict.fromkeys(("min", "minimum", "amin", "clamp_max"), "clamp"),
    **dict.fromkeys(("hardtanh", "relu6", "clamp_min"), "clamp"),
    **{"rsub": "sub", "amax": "max", "mm": "matmul", "bmm": "matmul"},
}


def _shapes(inputs: list[Json], weights: list[Json]) -> dict[Any, list[int]]:
    by_position = {index: operand["shape"] for index, operand in enumerate(inputs)}
    return by_position | {operand["name"]: operand["shape"] for operand in weights}


def _computations(operators: list[str]) -> set[str]:
    names = {_SYNONYMS.get(name, name) for name in operators} - _COPIES
    # The module counts its batches.
    return names - {"add"} if "batch_norm" in names else names


def _letters(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


@dataclass
class Twin:
    id: str
    # Each dimension's full and small value.
    sizes: dict[str, tuple[int, int]]
    # Whether the file's name points to it too.
    is_named: bool
    describer: Describer

    def describe(self, dims: Dims, traces: bool = False) -> Any:
        return json.loads(self.describer(self.id, dims, traces))

    def shapes(self, dims: Dims) -> dict[Any, list[int]]:
        described = self.describe(dims)
        return _shapes(described["inputs"], described["weights"]) if described else {}

    def has_operands_of(self, outline: Outline) -> bool:
        def kinds(operands: list[Json]) -> list[tuple[int, bool]]:
            return [(len(o["shape"]), "float" in o["dtype"]) for o in operands]

        # The number of layers may differ.
        def keys(weights: list[Json]) -> set[tuple[str, int]]:
            return {(re.sub(r"\d+", "", w["name"]), len(w["shape"])) for w in weights}

        own = self.describe({})
        inputs, weights = own["inputs"], keys(own["weights"])
        if self.is_named:
            # Another version may keep an initial state in the model, or a factor in a constant.
            inputs = inputs[: len(outline.inputs)] if weights else inputs
            weights -= {key for key in weights - keys(outline.weights) if "." not in key[0]}
        return kinds(inputs) == kinds(outline.inputs) and weights == keys(outline.weights)

    def has_full_sizes_of(self, outline: Outline) -> bool:
        return all(outline.dims.get(name) == full for name, (full, _) in self.sizes.items())

    def dims_of(self, outline: Outline) -> Dims:
        """The dimensions at which it has the outline's shapes, as far as there are any."""
        dims = {name: outline.dims[name] for name in self.sizes if name in outline.dims}
        small, wanted = self.shapes({}), _shapes(outline.inputs, outline.weights)
        for name, (_, value) in self.sizes.items():
            doubled = {} if name in dims else self.shapes({name: 2 * value})
            extents = [
                extent
                for key in doubled
                if key in small and key in wanted
                for before, after, extent in zip(small[key], doubled[key], wanted[key])
                if (before, after) == (value, 2 * value)
            ]
            if extents:
                dims[name] = extents[0]
        return dims

    def likeness(self, outline: Outline, observe: Observer) -> float:
        theirs = _computations(self.describe({}, traces=True)["operators"])
        ours = _computations(outline.trace(observe)["operators"])
        return len(ours & theirs) / len(ours | theirs) if ours | theirs else 1


def candidates(
    file: Json, outline: Outline, built_in: list[Json], describer: Describer
) -> Iterator[Twin]:
    """Those that the file's name points to, then those whose full sizes it has."""
    stem = file["name"].removesuffix(".py")
    numbered = _NUMBERED.match(stem)
    ids = {file["id"], f"{int(numbered[1])}/{int(numbered[2])}" if numbered else None}
    text = _letters(outline.source)
    unnamed = []
    for problem in built_in:
        sizes = {n: (int(full), int(small)) for n, full, small in _DIM.findall(problem["source"])}
        own_stem = problem["id"].split("/")[1] + problem["name"]
        if problem["id"] in ids or _letters(stem) == _letters(own_stem):
            yield Twin(problem["id"], sizes, True, describer)
            continue
        shared = [name for name in sizes if name in outline.dims]
        if 2 * len(shared) >= len(sizes) > 0 and all(
            outline.dims[n] == sizes[n][0] for n in shared
        ):
            words = problem["name"].split("_")
            found = sum(word in text for word in words)
            rank = (len(shared) / len(sizes), found / len(words), found)
            unnamed.append((rank, Twin(problem["id"], sizes, False, describer)))
    unnamed.sort(key=lambda entry: entry[0], reverse=True)
    yield from (twin for _, twin in unnamed[:_MAX_UNNAMED_CANDIDATES])


def _attempt(outline: Outline, values: Mapping[str, Number]) -> Outline | None:
    try:
        return outline.with_values(values)
    except Exception:
        return None


def _excess(outline: Outline, target: dict[Any, list[int]]) -> list[tuple[int, int]]:
    """The extents that are above the target's, each with what it should be."""
    return [
        (extent, wanted)
        for key, shape in _shapes(outline.inputs, outline.weights).items()
        for extent, wanted in zip(shape, target.get(key, ()))
        if extent > wanted
    ]


def _shrink_unnamed(outline: Outline, named: Dims, target: dict[Any, list[int]]) -> Outline:
    """Tries the sizes that the built-in problem has under another name, or as a factor."""
    for site in outline.sites:
        excess = _excess(outline, target)
        if not excess or site.name in named or site.value is None:
            continue
        trials: list[Number] = [wanted for extent, wanted in excess if extent == site.value]
        if isinstance(site.value, float):
            trials = [site.value * excess[0][1] / excess[0][0]]
        for value in dict.fromkeys(trials):
            tried = _attempt(outline, {site.name: value})
            if tried and len(_excess(tried, target)) < len(excess):
                outline = tried
                break
    return outline


def shrink(full: Outline, twin: Twin, observe: Observer) -> Outline:
    """In another version of the problem no size grows, and those such as a kernel's are kept."""
    dims = twin.dims_of(full)
    for name, (full_value, small_value) in twin.sizes.items():
        if dims.get(name) == full_value:
            dims[name] = small_value
        elif small_value != full_value:
            dims[name] = min(dims.get(name, small_value), small_value)
    written = {site.name for site in full.sites if site.value is not None}
    values: dict[str, Number] = {
        n: v for n, v in dims.items() if n in written and full.dims.get(n, v) != v
    }
    target = twin.shapes(dims) or twin.shapes({})

    if small := _attempt(full, values):
        # A derived constant follows by itself, unless the built-in problem makes it smaller still.
        derived = {n: v for n, v in dims.items() if small.dims.get(n, v) > v}
        small = _shrink_unnamed(_attempt(small, derived) or small, dims, target)
        if not small.trace(observe)["why_no_outputs"] or full.trace(observe)["why_no_outputs"]:
            return small
        values = dict(small.values)
    # Another version of the problem may have constraints of its own, such as more groups.
    small = full
    for name, value in values.items():
        tried = _attempt(small, {name: value})
        if tried and not tried.trace(observe)["why_no_outputs"]:
            small = tried
    return small


def find_twin(
    file: Json, full: Outline, built_in: list[Json], describer: Describer, observe: Observer
) -> tuple[Twin, Outline] | None:
    """The built-in problem, and the file at its small size."""
    best: tuple[float, Twin, Outline] | None = None
    for twin in candidates(file, full, built_in, describer):
        if not twin.has_operands_of(full):
            continue
        small = shrink(full, twin, observe)
        likeness = twin.likeness(small, observe)
        if twin.is_named and (likeness >= _MIN_LIKENESS_IF_NAMED or twin.has_full_sizes_of(full)):
            return twin, small
        if likeness == 1:
            return twin, small
        if likeness >= _MIN_LIKENESS and (best is None or likeness > best[0]):
            best = (likeness, twin, small)
    return best[1:] if best else None
