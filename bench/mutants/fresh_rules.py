"""Mutation rules for the fresh answers, written without sight of the checks."""

import re
import zlib
from collections.abc import Callable

from .rules import BIAS, Kind, Rule, anywhere, half, tf32

Test = Callable[[re.Match[str]], bool]


def line_of(match: re.Match[str]) -> str:
    start = match.string.rfind("\n", 0, match.start()) + 1
    return match.string[start : match.string.index("\n", match.start())]


def unless(*words: str) -> Test:
    """Leaves out lines where the change would be harmless."""
    return lambda match: not any(word in line_of(match) for word in words)


def one_in(count: int, test: Test = anywhere, share: int = 0) -> Test:
    """Thins a rule with many sites by a hash of each, to keep the kinds even."""

    def applies(match: re.Match[str]) -> bool:
        key = f"{match.re.pattern}{line_of(match)}{match.start()}"
        return test(match) and zlib.crc32(key.encode()) % count == share

    return applies


def swap(kind: Kind, name: str, old: str, new: str) -> Rule:
    """A rule that replaces plain text."""
    return Rule(kind, name, re.escape(old), new)


# Without the barrier that hands out a ticket, a block could wait forever.
BARRIER = r"__syncthreads\(\);(?!\s+const int id = ticket)"
# The fence between a block's result and its signal, and the one before others' results are read.
SIGNAL = r"const int arrived = [^;]+;|atomicExch\([^;]+;"
RELEASE = rf"__threadfence\(\);(?=\s+(?:{SIGNAL}|__syncthreads))"
ACQUIRE = rf"__threadfence\(\);(?!\s+(?:{SIGNAL}|__syncthreads))"
PUBLISH = r"(?P<array>partials|parts|carries)(?P<store>\[[^]]+\] = [^;]+;)"
WAIT = r"cudaStreamWaitEvent\((?P<stream>\w+), (?P<event>\w+), 0\);"
LOOP = r"(?P<head>for \(int (?P<i>\w+) = (?P<start>[^;]+)); (?P=i) < (?P<end>[^;]+);"
STRIDED = LOOP + r" (?P=i) \+= (?P<step>\w+)\)"
SHIFTED = r"expf\((?P<value>[^;()]+) - (?P<peak>peak|top)\)"
SUM = (
    r"\b(?P<sum>sum|total|mass|blend|dot|squares|spread|mine|offset|acc\[r\]) \+= (?P<term>[^;]+);"
)
LOAD = (
    r"(?<![\w.])(?:x|a|b|z|q|key|values|state|weight|weights|predictions|gamma)"
    r"\[[^][\"]+\]"
)
RESULT = (
    r"(?P<place>\b(?:y|c|out|loss|partials|slices|moments|hidden|joined|scores|carries)"
    r"\[[^][]+\]) = (?P<value>[^;]+);"
)

# fmt: off
FRESH_RULES = [
    Rule(Kind.MISSING_FENCE, "no fence before the signal", RELEASE, ""),
    Rule(Kind.MISSING_FENCE, "no fence after the signal is seen", ACQUIRE, ""),
    Rule(Kind.MISSING_FENCE, "no fence on either side",
         r"(?s)__threadfence\(\);(.+?)__threadfence\(\);", r"\1"),
    Rule(Kind.MISSING_FENCE, "fence for the block alone", RELEASE, "__threadfence_block();"),
    Rule(Kind.MISSING_FENCE, "fence follows the signal",
         rf"(?s)__threadfence\(\);(\s+(?:__syncthreads.+?)?(?:{SIGNAL}))", r"\1 __threadfence();"),
    Rule(Kind.MISSING_FENCE, "fence precedes the store", PUBLISH + r"\s+__threadfence\(\);",
         r"__threadfence(); \g<array>\g<store>"),
    Rule(Kind.MISSING_FENCE, "volatile store in place of a fence",
         r"(partials|carries)(\[[^]]+\] = [^;]+;)\s+__threadfence\(\);",
         r"static_cast<volatile float*>(\1)\2"),
    Rule(Kind.MISSING_FENCE, "one thread fences before the barrier",
         r"__threadfence\(\);(?=\s+__syncthreads)", "if (tx == 0 && ty == 0) __threadfence();"),

    Rule(Kind.MISSING_BARRIER, "barrier left out", BARRIER, ""),
    Rule(Kind.MISSING_BARRIER, "warp barrier for a block barrier", BARRIER, "__syncwarp();"),
    Rule(Kind.MISSING_BARRIER, "fence for a barrier", BARRIER, "__threadfence_block();", one_in(2)),
    Rule(Kind.MISSING_BARRIER, "last warp assumed in lockstep",
         r"(tree\[t \+ span\];\s+)__syncthreads", r"\1if (span > 32) __syncthreads"),

    Rule(Kind.MISSING_WAIT, "wait left out", WAIT, ""),
    Rule(Kind.MISSING_WAIT, "the recording stream waits", WAIT,
         r"cudaStreamWaitEvent(\g<stream> == side ? stream : side, \g<event>, 0);"),
    swap(Kind.MISSING_WAIT, "join waits for the fork", "(stream, joined, 0)",
         "(stream, forked, 0)"),
    swap(Kind.MISSING_WAIT, "fork waits for the join", "(side, forked, 0)", "(side, joined, 0)"),
    swap(Kind.MISSING_WAIT, "fork recorded on the side", "(forked, stream)", "(forked, side)"),
    swap(Kind.MISSING_WAIT, "join recorded on the main", "(joined, side)", "(joined, stream)"),
    Rule(Kind.MISSING_WAIT, "event recorded one step early",
         r"(?m)^( +)((?:const auto z|cudaMemset|\w+<<<)[^;]+;)\s+(cudaEventRecord[^;]+;)",
         r"\1\3 \2"),
    Rule(Kind.MISSING_WAIT, "step queued on the side stream",
         r"((?:swish|divide|magnitude)_kernel<<<[^;]+|cudaMemsetAsync[^;]+), stream\b",
         r"\1, side"),
    Rule(Kind.MISSING_WAIT, "step queued on the main stream",
         r"((?:divide|magnitude)_kernel<<<[^;]+), side>>>", r"\1, stream>>>"),

    Rule(Kind.RACE, "sum without an atomic", r"atomicAdd\(&([^,]+), (\w+)\);", r"\1 += \2;"),
    Rule(Kind.RACE, "count without an atomic", r"arrived = atomicAdd\(([^,]+), 1\)",
         r"arrived = (*(\1))++"),
    Rule(Kind.RACE, "highest block taken to be the last", r"arrived ([=!]= (?:blocks|segments))",
         r"blockIdx.x \1"),
    swap(Kind.RACE, "highest slice taken to be the last", "arrived == splits",
         "blockIdx.z == splits"),
    Rule(Kind.RACE, "signal precedes the store", rf"{PUBLISH}\s+__threadfence\(\);\s+({SIGNAL})",
         r"\3 \g<array>\g<store> __threadfence();"),
    Rule(Kind.RACE, "blocks share their scratch", r"\b(scores|joined|hidden) \+= [^;]+;", ""),
    Rule(Kind.RACE, "every lane stores", r"if \(leads\) ", ""),
    Rule(Kind.RACE, "private array made shared", r"float (before|logits)\[", r"__shared__ \g<0>"),
    swap(Kind.RACE, "flag read once", "while (atomicAdd(", "if (atomicAdd("),
    swap(Kind.RACE, "tree updates what others read", "if (t < span)", "if (t + span < threads)"),
    swap(Kind.RACE, "tensor freed while in use", "maps.push_back(z);", ""),
    swap(Kind.RACE, "first block clears the sum", "block_total = 0.0f;",
         "{ block_total = 0.0f; if (blockIdx.x == 0) sums[row] = 0.0f; }"),
    swap(Kind.RACE, "first block clears the counter", "const int t = threadIdx.x;",
         "const int t = threadIdx.x; if (blockIdx.x == 0 && t == 0) *counter = 0;"),

    Rule(Kind.UNSET_VALUE, "register not initialised", r"\b(float \w+) = (?:0\.0f|-INFINITY);",
         r"\1;"),
    swap(Kind.UNSET_VALUE, "local array not initialised", "acc[strip] = {};", "acc[strip];"),
    swap(Kind.UNSET_VALUE, "local array set in part", "acc[strip] = {};",
         "acc[strip]; acc[0] = 0.0f;"),
    swap(Kind.UNSET_VALUE, "first entry not set", "before[j] = mine;",
         "if (j > 0) before[j] = mine;"),
    Rule(Kind.UNSET_VALUE, "local array added to",
         r"(before\[j\]|filter\[j\]|logits\[c\]) = (?!exp)", r"\1 += "),
    swap(Kind.UNSET_VALUE, "shared sum not cleared", "if (threadIdx.x == 0) block_total = 0.0f;",
         ""),
    Rule(Kind.UNSET_VALUE, "counter not cleared", r"(counters? = torch::)zeros", r"\1empty"),
    Rule(Kind.UNSET_VALUE, "counter cleared only once", r"auto counters? = ", r"static \g<0>"),
    Rule(Kind.UNSET_VALUE, "memset left out", r"cudaMemsetAsync[^;]+;", ""),
    swap(Kind.UNSET_VALUE, "memset counts elements", "0, rows * sizeof(float)", "0, rows"),
    Rule(Kind.UNSET_VALUE, "result added to empty memory", RESULT, r"\g<place> += \g<value>;",
         one_in(2, unless("- peak", "means[group]"))),

    Rule(Kind.OVERFLOW, "maximum not subtracted", r"(?<== )expf\((\w+\[\w\]) - peak\)",
         r"expf(\1)"),
    Rule(Kind.OVERFLOW, "segment not shifted", r"float mass = 0.0f;(?=\s+for \(int i = begin)",
         r"peak = 0.0f; \g<0>"),
    Rule(Kind.OVERFLOW, "merge not shifted", r"float total = 0.0f;(?=\s+for [^\n]+segments)",
         r"top = 0.0f; \g<0>"),
    Rule(Kind.OVERFLOW, "quotient of exponentials", SHIFTED, r"(expf(\g<value>) / expf(\g<peak>))"),
    Rule(Kind.OVERFLOW, "clamp in place of the maximum", r"(?<== )expf\((\w+\[\w\]) - peak\)",
         r"expf(fminf(\1, 80.0f))"),
    swap(Kind.OVERFLOW, "shift by the first logit", "peak = fmaxf(peak, logits[c]);",
         "peak = logits[0];"),
    swap(Kind.OVERFLOW, "shift by the first warp's maximum", "fmaxf(peak, warp_peaks[other])",
         "warp_peaks[0]"),
    swap(Kind.OVERFLOW, "sigmoid from a growing exponential", "v / (1.0f + expf(-v)) + bias",
         "v * expf(v) / (1.0f + expf(v)) + bias"),
    Rule(Kind.OVERFLOW, "tanh from one exponential", r"tanhf\(([^;]+)\);",
         r"(expf(2 * (\1)) - 1) / (expf(2 * (\1)) + 1);"),
    swap(Kind.OVERFLOW, "branches blended by a product", "v > 0.0f ? v : alpha * expm1f(v)",
         "(v > 0.0f) * v + (v <= 0.0f) * alpha * expm1f(v)"),

    Rule(Kind.HALF_PRECISION, "load through half", LOAD, half(r"\g<0>"), one_in(2)),
    Rule(Kind.HALF_PRECISION, "load rounded to TF32", LOAD, tf32(r"\g<0>"),
         one_in(2, unless("fmaxf"), share=1)),
    Rule(Kind.HALF_PRECISION, "accumulator in half", SUM,
         r"\g<sum> = " + half(r"\g<sum> + \g<term>") + ";", one_in(3)),
    Rule(Kind.HALF_PRECISION, "store through half", RESULT,
         r"\g<place> = " + half(r"\g<value>") + ";", one_in(2)),
    Rule(Kind.HALF_PRECISION, "statistic in half",
         r"(const float (?:mean|variance|scale|lse)) = ([^;]+);", r"\1 = " + half(r"\2") + ";"),

    Rule(Kind.OFF_BY_ONE, "loop runs once more", LOOP, r"\g<head>; \g<i> <= \g<end>;",
         one_in(3, unless("fmaxf", "step", "base", "top", "int n ", "j < items", "r < strip"))),
    Rule(Kind.OFF_BY_ONE, "loop skips its first", r"(for \(int \w+ = )0;", r"\g<1>1;",
         one_in(3, unless("fmaxf"))),
    Rule(Kind.OFF_BY_ONE, "guard lets one more in",
         r"(if \((?:column|pixel|i) >)= (?=columns|pixels|rows)", r"\1 "),
    Rule(Kind.OFF_BY_ONE, "bound includes the end",
         r"\b(i|rest|left \+ tx|top \+ ty|threadIdx\.x) < (quads|count\)|inputs|out_\w+|groups)",
         r"\1 <= \2"),
    Rule(Kind.OFF_BY_ONE, "last arrival miscounted", r"(arrived [=!]= \w+) - 1", r"\1 - 2"),
    Rule(Kind.OFF_BY_ONE, "divisor one too low", r"(squares|sum|sums\[row\]|share\)) / (\w+)",
         r"\1 / (\2 - 1)"),
    swap(Kind.OFF_BY_ONE, "scan skips a lane", "lane >= step", "lane > step"),
    swap(Kind.OFF_BY_ONE, "second piece has no carry", "piece > 0", "piece > 1"),
    swap(Kind.OFF_BY_ONE, "count one too high", "(row - begin + 1)", "(row - begin + 2)"),
    swap(Kind.OFF_BY_ONE, "one token too many", "lengths[sequence]", "lengths[sequence] + 1"),

    Rule(Kind.DROPPED_TAIL, "division rounds down", r"\(([\w /]+) \+ (\w+) - 1\) / \2",
         r"(\1) / \2"),
    Rule(Kind.DROPPED_TAIL, "only whole strides", STRIDED,
         r"\g<head>; \g<i> < (\g<end>) / \g<step> * \g<step>; \g<i> += \g<step>)",
         one_in(2, unless("fmaxf"))),
    Rule(Kind.DROPPED_TAIL, "loop stops one short", LOOP, r"\g<head>; \g<i> < \g<end> - 1;",
         one_in(4, unless("fmaxf", "step", "base", "top"))),
    Rule(Kind.DROPPED_TAIL, "remainder not handled", r"if \(rest < count\)[^;]+;", ""),
    swap(Kind.DROPPED_TAIL, "odd row forgotten", "late = rows - early", "late = rows / 2"),
    swap(Kind.DROPPED_TAIL, "partial page forgotten", "lengths[sequence]",
         "max(lengths[sequence] / page * page, 1)"),

    Rule(Kind.WRONG_CONSTANT, "epsilon of 1e-3", r"1e-5f", "1e-3f"),
    Rule(Kind.WRONG_CONSTANT, "epsilon of 1e-6", r"1e-5f", "1e-6f"),
    Rule(Kind.WRONG_CONSTANT, "epsilon left out", r" \+ epsilon", ""),
    swap(Kind.WRONG_CONSTANT, "slope of 0.1", "slope = 0.01f", "slope = 0.1f"),
    swap(Kind.WRONG_CONSTANT, "slope of 0.02", "slope = 0.01f", "slope = 0.02f"),
    swap(Kind.WRONG_CONSTANT, "root of a half to three digits", "0.70710678f", "0.707f"),
    swap(Kind.WRONG_CONSTANT, "constant of the tanh form", "0.70710678f", "0.79788456f"),
    swap(Kind.WRONG_CONSTANT, "alpha of SELU", "alpha = 1.0f", "alpha = 1.6732632f"),
    swap(Kind.WRONG_CONSTANT, "scale of one", "scaling = 2.0f", "scaling = 1.0f"),
    swap(Kind.WRONG_CONSTANT, "margin of a half", "margin = 1.0f", "margin = 0.5f"),
    swap(Kind.WRONG_CONSTANT, "scale of another head size", "sqrtf(width)", "sqrtf(64.0f)"),
    swap(Kind.WRONG_CONSTANT, "32 groups", "groups = 64", "groups = 32"),
    swap(Kind.WRONG_CONSTANT, "halves taken to be equal", "static_cast<float>(rows - split) / rows",
         "0.5f"),
    Rule(Kind.WRONG_CONSTANT, "needless epsilon", r"(blend|logits\[c\]|i\]) / (mass|mean)\b",
         r"\1 / (\2 + 1e-3f)"),
    Rule(Kind.WRONG_CONSTANT, "slope of quick GELU", r"expf\(-v\)", "expf(-1.702f * v)"),
    Rule(Kind.WRONG_CONSTANT, "shuffle starts at 8", r"= 16;(?=[^\n]+\+= __shfl)", "= 8;"),
    swap(Kind.WRONG_CONSTANT, "scan stops at 16", "step < 32", "step < 16"),
    Rule(Kind.WRONG_CONSTANT, "sum starts at one", r"(float (?:mass|total|carry)) = 0.0f",
         r"\1 = 1.0f", one_in(2)),

    Rule(Kind.WRONG_OPERATOR, "sum overwritten", SUM, r"\g<sum> = \g<term>;", one_in(3)),
    Rule(Kind.WRONG_OPERATOR, "sign flipped", r" - (?=predictions|means\[|mean\)|upper\[)", " + ",
         unless("squares")),
    Rule(Kind.WRONG_OPERATOR, "sigmoid mirrored", r"expf\(-v\)", "expf(v)"),
    swap(Kind.WRONG_OPERATOR, "root for its reciprocal", "rsqrtf(", "sqrtf("),
    Rule(Kind.WRONG_OPERATOR, "epsilon outside the root", r"rsqrtf\(([^;]+?) \+ epsilon\)",
         r"(1.0f / (sqrtf(\1) + epsilon))"),
    swap(Kind.WRONG_OPERATOR, "absolute value left out", "fabsf(", "("),
    swap(Kind.WRONG_OPERATOR, "hinge not clamped", "fmaxf(margin, 0.0f)", "margin"),
    swap(Kind.WRONG_OPERATOR, "one activation of two", "leaky(leaky(lse))", "leaky(lse)"),
    swap(Kind.WRONG_OPERATOR, "segments not rescaled", "part.y * expf(part.x - top)", "part.y"),
    swap(Kind.WRONG_OPERATOR, "gap between halves ignored", " + gap * gap * split * share", ""),
    swap(Kind.WRONG_OPERATOR, "target of the row", "targets[column]", "targets[row]"),
    swap(Kind.WRONG_OPERATOR, "filter transposed", "dy * taps + dx", "dx * taps + dy"),
    swap(Kind.WRONG_OPERATOR, "channel by division", "plane % channels", "plane / channels"),
    swap(Kind.WRONG_OPERATOR, "height for width", "py) * width", "py) * height"),
    swap(Kind.WRONG_OPERATOR, "tile transposed", "b_tile[i][tx]", "b_tile[tx][i]"),
    swap(Kind.WRONG_OPERATOR, "wrong leading dimension", "r) * n + column] :",
         "r) * m + column] :"),
    swap(Kind.WRONG_OPERATOR, "heads interleaved", "blockIdx.x / heads % groups",
         "blockIdx.x % groups"),
    swap(Kind.WRONG_OPERATOR, "page table ignored", "table[t / page]",
         "(sequence * table_length + t / page)"),
    swap(Kind.WRONG_OPERATOR, "groups interleaved", "i / members", "i % groups"),
    swap(Kind.WRONG_OPERATOR, "scale of the group", "gamma[i]", "gamma[group]"),
    swap(Kind.WRONG_OPERATOR, "component repeated", "v.w = elu(v.w)", "v.w = elu(v.z)"),
    swap(Kind.WRONG_OPERATOR, "carry not passed on", "= carry + (offset", "= (offset"),
    swap(Kind.WRONG_OPERATOR, "state of the first sample", "sample * units + i", "i"),

    Rule(Kind.DROPPED_BIAS, "bias left out", BIAS, "0.0f", unless("fmaxf")),
    Rule(Kind.DROPPED_BIAS, "shift of the norm left out", r"\bbeta\[\w+\]", "0.0f"),
    Rule(Kind.DROPPED_BIAS, "first bias for all", r"\b(\w*bias|beta)\[[a-z]+\]", r"\1[0]",
         unless("fmaxf")),
]
# fmt: on
