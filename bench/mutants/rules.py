"""Mutation rules: patterns over clang-formatted CUDA, each with what replaces a match."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    OFF_BY_ONE = "off by one"
    DROPPED_TAIL = "dropped tail"
    MISSING_BARRIER = "missing barrier"
    WRONG_CONSTANT = "wrong constant"
    DROPPED_BIAS = "dropped bias"
    HALF_PRECISION = "half precision"
    UNSET_VALUE = "unset value"
    MISSING_WAIT = "missing wait"
    MISSING_FENCE = "missing fence"
    RACE = "race"
    OVERFLOW = "overflow"
    WRONG_OPERATOR = "wrong operator"


def anywhere(_match: re.Match[str]) -> bool:
    return True


@dataclass(frozen=True)
class Rule:
    """Replaces one match of `pattern`, for which `applies` holds, by the template `replacement`."""

    kind: Kind
    name: str
    pattern: str
    replacement: str
    applies: Callable[[re.Match[str]], bool] = anywhere


def is_epsilon(match: re.Match[str]) -> bool:
    return 0 < float(match["number"]) <= 1e-4


def is_coefficient(match: re.Match[str]) -> bool:
    return float(match["number"]) > 1e-4


def names_float(match: re.Match[str]) -> bool:
    return re.search(rf"\bfloat {match['name']}\b", match.string) is not None


def names_integer(match: re.Match[str]) -> bool:
    return re.search(rf"\bint {match['name']}\b", match.string) is not None


def names_float_input(match: re.Match[str]) -> bool:
    return re.search(rf"\bconst float\* {match['name']}\b", match.string) is not None


def is_not_declaration(match: re.Match[str]) -> bool:
    line = match.string[match.string.rfind("\n", 0, match.start()) + 1 : match.start()]
    return "__shared__" not in line


def half(expression: str) -> str:
    return f"__half2float(__float2half({expression}))"


def tf32(expression: str) -> str:
    return f"__int_as_float((__float_as_int({expression}) + 4096) & ~8191)"


NEW_STREAM = (
    "[] { cudaStream_t s; cudaStreamCreateWithFlags(&s, cudaStreamNonBlocking); return s; }()"
)
FLOAT = r"(?<![\w.])(?P<number>\d+\.\d+|\d+e-\d+)f"
NOT_FLOAT = r"(?!\d+\.)"
ELEMENT = r"\b(?P<name>\w+)\[(?P<index>[^][\"]+)\]"
BIAS = r"\b(?P<name>\w*bias)\[(?P<index>[^][]+)\]"
ACCUMULATION = r"(?P<sum>\b(?P<name>\w+)(\[[^][]+\])?) \+= (?P<term>[^;\n]+);"
STORE = r"(?m)^(?P<indent> +)(?P<place>\w+\[[^]\n]+\]) = (?P<value>[^;]+);"

# fmt: off
RULES = [
    Rule(Kind.OFF_BY_ONE, "< becomes <=", rf" < {NOT_FLOAT}", " <= "),
    Rule(Kind.OFF_BY_ONE, "> becomes >=", rf" > {NOT_FLOAT}", " >= "),
    Rule(Kind.OFF_BY_ONE, ">= becomes >", rf" >= {NOT_FLOAT}", " > "),
    Rule(Kind.OFF_BY_ONE, "loop starts one late", r"(for \(int \w+ = [^;]+);", r"\1 + 1;"),
    Rule(Kind.OFF_BY_ONE, "index one too high", ELEMENT, r"\g<name>[\g<index> + 1]",
         is_not_declaration),
    Rule(Kind.OFF_BY_ONE, "divisor one too low", r" / (?P<name>count|rows|channels)\b",
         r" / (\g<name> - 1)", names_integer),

    Rule(Kind.DROPPED_TAIL, "last term dropped", r"(; \w+ < [^;]+);", r"\1 - 1;"),
    Rule(Kind.DROPPED_TAIL, "partial stride dropped", r"; (\w+) < (\w+); \1 \+= ([^)]+)\)",
         r"; \1 < \2 - \2 % (\3); \1 += \3)"),
    Rule(Kind.DROPPED_TAIL, "partial block dropped", r"\((\w+) \+ (\w+) - 1\) / \2", r"\1 / \2"),
    Rule(Kind.DROPPED_TAIL, "guard drops the last", r"(?<!; )\b(\w+ (?:<|>=) (?P<name>\w+))\b",
         r"\1 - 1", names_integer),

    Rule(Kind.MISSING_BARRIER, "barrier removed", r"__syncthreads\(\);", ""),

    Rule(Kind.WRONG_CONSTANT, "constant 1% high", FLOAT, r"(\g<0> * 1.01f)", is_coefficient),
    Rule(Kind.WRONG_CONSTANT, "constant 0.1% low", FLOAT, r"(\g<0> * 0.999f)", is_coefficient),
    Rule(Kind.WRONG_CONSTANT, "epsilon times 10", FLOAT, r"(\g<0> * 10)", is_epsilon),
    Rule(Kind.WRONG_CONSTANT, "epsilon over 10", FLOAT, r"(\g<0> / 10)", is_epsilon),
    Rule(Kind.WRONG_CONSTANT, "epsilon dropped", FLOAT, "0.0f", is_epsilon),
    Rule(Kind.WRONG_CONSTANT, "zero becomes 0.001", r"(?<![\w.])0\.0f", "0.001f"),
    Rule(Kind.WRONG_CONSTANT, "maximum starts at zero", r"-INFINITY", "0.0f"),
    Rule(Kind.WRONG_CONSTANT, "shuffle spans half a warp", r"(for \(int \w+ =) 16;", r"\1 8;"),

    Rule(Kind.DROPPED_BIAS, "bias dropped", BIAS, "0.0f"),
    Rule(Kind.DROPPED_BIAS, "first bias dropped", BIAS, r"(\g<index> == 0 ? 0.0f : \g<0>)"),
    Rule(Kind.DROPPED_BIAS, "bias dropped in the last block", BIAS,
         r"(blockIdx.x == gridDim.x - 1 ? 0.0f : \g<0>)"),

    Rule(Kind.HALF_PRECISION, "sum kept in half", ACCUMULATION,
         r"\g<sum> = " + half(r"\g<sum> + (\g<term>)") + ";", names_float),
    Rule(Kind.HALF_PRECISION, "terms rounded to half", ACCUMULATION,
         r"\g<sum> += " + half(r"\g<term>") + ";", names_float),
    Rule(Kind.HALF_PRECISION, "operand rounded to half", ELEMENT, half(r"\g<0>"),
         names_float_input),

    Rule(Kind.UNSET_VALUE, "variable never set", r"(?<!const )\b(float \w+) = (0\.0f|0|-INFINITY);",
         r"\1;"),
    Rule(Kind.UNSET_VALUE, "array never set", r"(float \w+(\[\w+\])+) = \{[^}]*\};", r"\1;"),
    Rule(Kind.UNSET_VALUE, "zeros become empty", r"\b(new_|torch::)zeros", r"\1empty"),
    Rule(Kind.UNSET_VALUE, "store becomes a maximum", r"(?m)^( +)(\w+\[[^]\n]+\]) = ([^;]+);",
         r"\1\2 = fmaxf(\2, \3);"),
    Rule(Kind.UNSET_VALUE, "store becomes a minimum", r"(?m)^( +)(\w+\[[^]\n]+\]) = ([^;]+);",
         r"\1\2 = fminf(\2, \3);"),

    Rule(Kind.MISSING_WAIT, "launch on a stream of its own", r"<<<([^;]+?)>>>",
         rf"<<<\1, 0, {NEW_STREAM}>>>"),
    Rule(Kind.MISSING_BARRIER, "barrier of the warp alone", r"__syncthreads\(\);", "__syncwarp();"),

    Rule(Kind.OVERFLOW, "maximum taken as zero", r"(\w+) = fmaxf\(\1, [^;]+\);", r"\1 = 0.0f;"),
    Rule(Kind.OVERFLOW, "tanh by exponentials", r"\btanhf\(",
         "[](float v) { return (expf(v) - expf(-v)) / (expf(v) + expf(-v)); }("),

    Rule(Kind.HALF_PRECISION, "operand rounded to TF32", ELEMENT, tf32(r"\g<0>"),
         names_float_input),
    Rule(Kind.HALF_PRECISION, "stored value rounded to half", r"(?m)^( +\w+\[[^]\n]+\]) = ([^;]+);",
         r"\1 = " + half(r"\2") + ";"),

    Rule(Kind.WRONG_OPERATOR, "sum keeps its last term", ACCUMULATION, r"\g<sum> = \g<term>;",
         names_float),
    Rule(Kind.WRONG_OPERATOR, "maximum becomes minimum", r"\bfmaxf\(", "fminf("),

    Rule(Kind.UNSET_VALUE, "store adds to what was there", STORE, r"\g<indent>\g<place> += \g<value>;"),
    Rule(Kind.UNSET_VALUE, "one thread skips its store", STORE,
         r"\g<indent>{ if (threadIdx.x != 5) \g<place> = \g<value>; }"),
    Rule(Kind.RACE, "atomic becomes a plain sum", r"\batomicAdd\(",
         "[](float* p, float v) { *p += v; }("),
    Rule(Kind.MISSING_BARRIER, "barrier in the first block alone", r"__syncthreads\(\);",
         "if (blockIdx.x == 0) __syncthreads();"),
    Rule(Kind.MISSING_WAIT, "launch on an urgent stream", r"<<<([^;]+?)>>>",
         r"<<<\1, 0, " + NEW_STREAM.replace("WithFlags", "WithPriority").replace("ing)", "ing, -1)") + ">>>"),

    Rule(Kind.OVERFLOW, "maximum capped at 20", r"(\w+) = fmaxf\(\1, ([^;]+)\);",
         r"\1 = fminf(fmaxf(\1, \2), 20.0f);"),

    Rule(Kind.HALF_PRECISION, "operand cut to TF32", ELEMENT,
         r"__int_as_float(__float_as_int(\g<0>) & ~8191)", names_float_input),
    Rule(Kind.HALF_PRECISION, "local rounded to half", r"(const float \w+) = ([^;]+);",
         r"\1 = " + half(r"\2") + ";"),

    Rule(Kind.WRONG_OPERATOR, "term subtracted", ACCUMULATION, r"\g<sum> -= \g<term>;", names_float),
    Rule(Kind.WRONG_OPERATOR, "operand loses its sign", ELEMENT, r"fabsf(\g<0>)", names_float_input),
]
# fmt: on
