"""Mutation rules for the fresh answers, written without sight of the checks."""

import re
import zlib
from collections.abc import Callable

from .rules import (
    ACCUMULATION,
    BIAS,
    ELEMENT,
    FLOAT,
    Kind,
    Rule,
    anywhere,
    half,
    is_epsilon,
    names_float,
    names_float_input,
    tf32,
)

Test = Callable[[re.Match[str]], bool]


def one_in(count: int, test: Test = anywhere) -> Test:
    """Thins a rule with many sites by a hash of the text around each, to keep the kinds even."""

    def applies(match: re.Match[str]) -> bool:
        text = match.re.pattern + match.string[max(match.start() - 40, 0) : match.end()]
        return test(match) and zlib.crc32(text.encode()) % count == 0

    return applies


def in_kernel(match: re.Match[str]) -> bool:
    return match.start() < match.string.index("torch::Tensor forward(")


def is_real_sum(match: re.Match[str]) -> bool:
    return names_float(match) and "__shfl" not in match["term"]


LOAD = ELEMENT + "(?! [+]?= )"
FENCE = r"__threadfence\(\);"
BARRIER = r"__syncthreads\(\);"
WAIT = r"cudaStreamWaitEvent\((?P<stream>\w+), (?P<event>\w+), 0\);"
SUM_ATOMIC = r"atomicAdd\(&(?P<place>[^,;]+), (?P<value>[a-z]\w*)\);"
TICKET = r"atomicAdd\((?P<address>[^,;]+), 1\)"
COUNTED_LOOP = r"for \(int (?P<i>\w+) = (?P<start>[^;]+); (?P=i) < (?P<end>[^;]+); "
STRIDED_LOOP = COUNTED_LOOP + r"(?P=i) \+= (?P<step>[^)]+)\)"
LOOP_HEAD = r"for (int \g<i> = \g<start>; "
OUTPUT = r"(?P<place>\b(?:y|c|loss|hidden)\[[^]\n]+\]) = (?P<value>[^;]+);"
HANDOVER = (
    r"(?P<place>\b(?:shares|row_losses|sums|totals|statistics|means|factors|norm)\[[^]\n]+\])"
    r" = (?P<value>[^;]+);"
)
SHIFTED = r"expf\((?P<value>[^();]+) - (?P<peak>\w*peak)\)"
SIGMOID = r"(?P<top>1\.0f|v) / \(1\.0f \+ expf\(-v\)\)"

# fmt: off
FRESH_RULES = [
    Rule(Kind.MISSING_FENCE, "fence removed", FENCE, ""),
    Rule(Kind.MISSING_FENCE, "fence of the block alone", FENCE, "__threadfence_block();"),
    Rule(Kind.MISSING_FENCE, "fence before the store", rf"(?m)^( +\w+\[[^;\n]+;\n)( +{FENCE}\n)",
         r"\2\1"),
    Rule(Kind.MISSING_FENCE, "fence after the counter", rf"( +{FENCE}\n)([^\n]*atomic[^\n]*\n)",
         r"\2\1"),
    Rule(Kind.MISSING_FENCE, "both fences removed", rf"(?s){FENCE}(.*?){FENCE}", r"\1"),
    Rule(Kind.MISSING_FENCE, "compiler barrier for a fence", rf"{FENCE}(?=\n[^\n]*atomic)",
         'asm volatile("" ::: "memory");'),

    Rule(Kind.MISSING_BARRIER, "barrier forgotten", BARRIER, ""),
    Rule(Kind.MISSING_BARRIER, "fence for a barrier", BARRIER, "__threadfence_block();"),
    Rule(Kind.MISSING_BARRIER, "warp barrier and fence for a barrier", BARRIER,
         "__threadfence(); __syncwarp();", one_in(3)),
    Rule(Kind.MISSING_BARRIER, "barrier before the store",
         rf"(?m)^( +(?:if \([^\n]*\) )?[\w.\[\]]+(?: / 32\])? = [^;\n]+;\n)( +{BARRIER}\n)",
         r"\2\1"),

    Rule(Kind.MISSING_WAIT, "wait removed", WAIT, ""),
    Rule(Kind.MISSING_WAIT, "event never recorded", r"cudaEventRecord\([^;]+;", ""),
    Rule(Kind.MISSING_WAIT, "wrong stream waits", WAIT,
         r"cudaStreamWaitEvent(\g<stream> == side ? stream : side, \g<event>, 0);"),
    Rule(Kind.MISSING_WAIT, "event recorded on the wrong stream",
         r"cudaEventRecord\((\w+), (\w+)\);", r"cudaEventRecord(\1, \2 == side ? stream : side);"),
    Rule(Kind.MISSING_WAIT, "event recorded before the work",
         r"(?m)^(  \w[^;{}]+;\n)(  cudaEventRecord\([^;]+;\n)", r"\2\1"),
    Rule(Kind.MISSING_WAIT, "wait for the wrong event", r"\(stream, joined, 0\)",
         "(stream, forked, 0)"),
    Rule(Kind.MISSING_WAIT, "wait before the record",
         r"(  cudaEventRecord\([^;]+;\n)(  cudaStreamWaitEvent\([^;]+;\n)", r"\2\1"),

    Rule(Kind.RACE, "atomic sum made plain", SUM_ATOMIC, r"\g<place> += \g<value>;"),
    Rule(Kind.RACE, "volatile for an atomic sum", SUM_ATOMIC,
         r"*(volatile float*)&\g<place> = *(volatile float*)&\g<place> + \g<value>;"),
    Rule(Kind.RACE, "only the store is atomic", SUM_ATOMIC,
         r"atomicExch(&\g<place>, \g<place> + \g<value>);"),
    Rule(Kind.RACE, "counter made plain", TICKET, r"(*\g<address>)++"),
    Rule(Kind.RACE, "counter read apart from its atomic", TICKET,
         r"(\g<0>, *(volatile int*)\g<address> - 1)"),
    Rule(Kind.RACE, "wrapping counter made plain", r"atomicInc\(&(\w+), gridDim\.x - 1\)",
         r"(\1++ % gridDim.x)"),
    Rule(Kind.RACE, "highest block taken for the last", r"(atomic(?:Add|Inc)\([^;]+?1\))(?= ==|;)",
         r"(\1, blockIdx.x)"),
    Rule(Kind.RACE, "blocks share one workspace",
         r"  (?:totals|peaks|sums|shares) \+= [\w.]+ \* \w+;\n", ""),
    Rule(Kind.RACE, "every lane stores", r"if \(lane == 31\) ", ""),

    Rule(Kind.UNSET_VALUE, "register never set",
         r"(?<!const )\b(float \w+) = (?:0\.0f|-?INFINITY);", r"\1;"),
    Rule(Kind.UNSET_VALUE, "local array never set", r"(float \w+(?:\[\w+\])+) = \{\};", r"\1;"),
    Rule(Kind.UNSET_VALUE, "only an array's first element set",
         r"float (\w+)((?:\[\w+\])+) = \{\};", r"float \1\2; *(float*)\1 = 0.0f;"),
    Rule(Kind.UNSET_VALUE, "local array added to", r"(logits\[c\]) = (least)", r"\1 += \2"),
    Rule(Kind.UNSET_VALUE, "shared sum never set", r"if \(threadIdx\.x == 0\) \w+ = 0\.0f;", ""),
    Rule(Kind.UNSET_VALUE, "tile's padding never set",
         r"(?m)^( +)(\w+(?:\[\w+\])+) = ([^?;]+) \? ([^:;]+) : 0\.0f;", r"\1if (\3) \2 = \4;"),
    Rule(Kind.UNSET_VALUE, "counter allocated empty", r"torch::zeros", "torch::empty"),
    Rule(Kind.UNSET_VALUE, "memset forgotten", r"cudaMemsetAsync\([^;]+;", ""),
    Rule(Kind.UNSET_VALUE, "memset counts elements", r" \* sizeof\(\w+\)", ""),
    Rule(Kind.UNSET_VALUE, "counter never reset", r"atomicInc\((&\w+), gridDim\.x - 1\)",
         r"atomicAdd(\1, 1u)"),
    Rule(Kind.UNSET_VALUE, "workspace added to", HANDOVER, r"\g<place> = \g<place> + (\g<value>);",
         one_in(2)),

    Rule(Kind.OVERFLOW, "no maximum subtracted", r"(?m)^(  )(float sum = 0\.0f;\n[^;]+;[^;]+;"
         r"[^;]+ - peak\))", r"\1peak = 0.0f; \2"),
    Rule(Kind.OVERFLOW, "pieces merged without a maximum", r"row_peak = fmaxf\([^;]+;",
         "row_peak = 0.0f;"),
    Rule(Kind.OVERFLOW, "first value taken for the maximum",
         r"(\w*peak) = fmaxf\(\1, (?!__shfl)([^;]+)\);", r"\1 = \1 == -INFINITY ? \2 : \1;"),
    Rule(Kind.OVERFLOW, "maximum divided out afterwards", SHIFTED,
         r"(expf(\g<value>) / expf(\g<peak>))"),
    Rule(Kind.OVERFLOW, "sigmoid by a growing exponential", SIGMOID,
         r"\g<top> * expf(v) / (1.0f + expf(v))"),
    Rule(Kind.OVERFLOW, "softplus as it is defined", r"fmaxf\(v, 0\.0f\) \+ log1pf[^;]+;",
         "log1pf(expf(v));"),
    Rule(Kind.OVERFLOW, "tanh by one exponential", r"tanhf\((\w+)\)",
         r"(expf(2 * \1) - 1) / (expf(2 * \1) + 1)"),

    Rule(Kind.HALF_PRECISION, "load rounded to half", LOAD, half(r"\g<0>"),
         one_in(3, names_float_input)),
    Rule(Kind.HALF_PRECISION, "load rounded to TF32", LOAD, tf32(r"\g<0>"),
         one_in(4, names_float_input)),
    Rule(Kind.HALF_PRECISION, "workspace kept in half", HANDOVER,
         r"\g<place> = " + half(r"\g<value>") + ";"),
    Rule(Kind.HALF_PRECISION, "shuffle carries a half",
         r"(__shfl_\w+\(0xffffffff, )(value|running)", r"\1" + half(r"\2"), one_in(2)),
    Rule(Kind.HALF_PRECISION, "function evaluated in half",
         r"\b(?:expf|logf|tanhf|erff|rsqrtf|sqrtf)\([^()]+\)", half(r"\g<0>"), one_in(2)),
    Rule(Kind.HALF_PRECISION, "output rounded to TF32", OUTPUT,
         r"\g<place> = " + tf32(r"\g<value>") + ";", one_in(3)),

    Rule(Kind.OFF_BY_ONE, "loop runs one too far", COUNTED_LOOP,
         LOOP_HEAD + r"\g<i> <= \g<end>; ", one_in(4)),
    Rule(Kind.OFF_BY_ONE, "loop counts from one", r"(for \(int \w+ =) 0;", r"\1 1;", one_in(3)),
    Rule(Kind.OFF_BY_ONE, "guard admits one more", r"(if \(\w+) >= (\w+\))", r"\1 > \2"),
    Rule(Kind.OFF_BY_ONE, "bound admits one more", r"(?<!; )\b(\w+) < (\w+)(?=\)| &&| \?)",
         r"\1 <= \2", one_in(3, in_kernel)),
    Rule(Kind.OFF_BY_ONE, "last but one finishes", r"([=!]= [\w.]+) - 1\b", r"\1 - 2"),
    Rule(Kind.OFF_BY_ONE, "unbiased divisor", r"(squares\)?|total) / (area|rows)",
         r"\1 / (\2 - 1)"),

    Rule(Kind.DROPPED_TAIL, "only whole strides", STRIDED_LOOP,
         LOOP_HEAD + r"\g<i> < (\g<end>) / (\g<step>) * (\g<step>); \g<i> += \g<step>)",
         one_in(2)),
    Rule(Kind.DROPPED_TAIL, "grid rounded down", r"\((\w+) \+ (\w+) - 1\) / \2", r"\1 / \2"),
    Rule(Kind.DROPPED_TAIL, "unrolled by two with no remainder",
         r"(; \w+ < )(channels|rows|end|taps)(; \+\+)", r"\1\2 / 2 * 2\3"),
    Rule(Kind.DROPPED_TAIL, "remainder forgotten", r"if \(rest < count\) [^;]+;", ""),
    Rule(Kind.DROPPED_TAIL, "halo forgotten", r"i < threads \+ taps - 1", "i < threads"),
    Rule(Kind.DROPPED_TAIL, "odd plane forgotten", r"planes - split", "split"),

    Rule(Kind.WRONG_CONSTANT, "epsilon of 1e-6", FLOAT, "1e-6f", is_epsilon),
    Rule(Kind.WRONG_CONSTANT, "epsilon of 1e-3", FLOAT, "1e-3f", is_epsilon),
    Rule(Kind.WRONG_CONSTANT, "epsilon outside the root", r"rsqrtf\(([^;]+) \+ 1e-5f\)",
         r"1.0f / (sqrtf(\1) + 1e-5f)"),
    Rule(Kind.WRONG_CONSTANT, "epsilon that is not asked for",
         r"(logf\(predictions\[i\]|logf\(target|sqrtf\(total)\)", r"\1 + 1e-6f)"),
    Rule(Kind.WRONG_CONSTANT, "constant cut to three places", r"(\d\.\d{3})\d+f", r"\1f"),
    Rule(Kind.WRONG_CONSTANT, "logarithm to base two", r"\blogf\(", "log2f("),
    Rule(Kind.WRONG_CONSTANT, "base two with a short factor", r"\bexpf\(([^()]+)\)",
         r"exp2f(1.44f * (\1))"),
    Rule(Kind.WRONG_CONSTANT, "extreme starts at zero", r"(?<== )-?INFINITY;", "0.0f;"),
    Rule(Kind.WRONG_CONSTANT, "butterfly misses a step", r"mask > 0", "mask > 1", one_in(2)),

    Rule(Kind.WRONG_OPERATOR, "sum overwritten", ACCUMULATION, r"\g<sum> = \g<term>;",
         one_in(3, is_real_sum)),
    Rule(Kind.WRONG_OPERATOR, "minimum becomes maximum", r"\bfminf\(", "fmaxf("),
    Rule(Kind.WRONG_OPERATOR, "exponent's sign lost", r"expf\(-", "expf("),
    Rule(Kind.WRONG_OPERATOR, "root not inverted", r"\brsqrtf\(", "sqrtf("),
    Rule(Kind.WRONG_OPERATOR, "mean added", r" - (mean\b|means\[|statistics\[)", r" + \1"),
    Rule(Kind.WRONG_OPERATOR, "quotient for a remainder", r" % (columns|out_width)", r" / \1"),
    Rule(Kind.WRONG_OPERATOR, "wrong extent as a stride", r"\) \* width \+", ") * height +"),
    Rule(Kind.WRONG_OPERATOR, "input's offset forgotten",
         r"  (?:x|z|weight|targets|predictions) \+= [^;]+;\n", "", one_in(2)),
    Rule(Kind.WRONG_OPERATOR, "wrong lane of a vector", r"softplus\(quad\.w\)", "softplus(quad.z)"),
    Rule(Kind.WRONG_OPERATOR, "accumulator transposed", r"= acc\[i\]\[j\]", "= acc[j][i]"),
    Rule(Kind.WRONG_OPERATOR, "either bound is enough", r"(if \(\w+ < \w+) && ", r"\1 || "),
    Rule(Kind.WRONG_OPERATOR, "filter flipped", r"c \* taps \+ t\]", "c * taps + taps - 1 - t]"),
    Rule(Kind.WRONG_OPERATOR, "shuffle in the wrong direction", r"__shfl_(?:up|xor)_sync",
         "__shfl_down_sync", one_in(2)),

    Rule(Kind.DROPPED_BIAS, "bias forgotten", BIAS, "0.0f"),
    Rule(Kind.DROPPED_BIAS, "one bias for every channel", BIAS, r"\g<name>[0]"),
    Rule(Kind.DROPPED_BIAS, "bias in the first block alone", BIAS,
         r"(blockIdx.x == 0 ? \g<0> : 0.0f)"),
    Rule(Kind.DROPPED_BIAS, "second bias forgotten", r'w\["add_value"\]\.clone\(\)',
         'torch::zeros_like(w["add_value"])'),
]
# fmt: on
