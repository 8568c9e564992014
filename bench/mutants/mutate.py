"""Applies every rule at every site, and draws a fixed sample of the results."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from .answers import Answer
from .rules import Kind, Rule

SAMPLE_SIZE = 560


@dataclass(frozen=True)
class Mutant:
    answer: Answer
    rule: Rule
    line: int
    changed_line: str
    source: str


def mutants_of(answer: Answer, rules: list[Rule]) -> Iterator[Mutant]:
    """One mutant for each rule and site, outside comments, without duplicates."""
    seen = {answer.source}
    for rule in rules:
        for match in re.finditer(rule.pattern, answer.source):
            before, after = answer.source[: match.start()], answer.source[match.end() :]
            if "//" in before.rpartition("\n")[2] or not rule.applies(match):
                continue
            source = before + match.expand(rule.replacement) + after
            if source in seen:
                continue
            seen.add(source)
            line = before.count("\n") + 1
            changed_line = source.splitlines()[line - 1].strip()
            if rule.kind is Kind.HALF_PRECISION:
                source = "#include <cuda_fp16.h>\n" + source
            yield Mutant(answer, rule, line, changed_line, source)


def sample(mutants: list[Mutant]) -> list[Mutant]:
    """Takes from each kind in turn, in the order of the sources' hashes, so rare kinds are whole."""
    shuffled = sorted(mutants, key=lambda mutant: hashlib.sha256(mutant.source.encode()).digest())
    by_kind = [[mutant for mutant in shuffled if mutant.rule.kind is kind] for kind in Kind]
    in_turn = [mutant for turn in zip_longest(*by_kind) for mutant in turn if mutant is not None]
    chosen = set(in_turn[:SAMPLE_SIZE])
    return [mutant for mutant in mutants if mutant in chosen]
