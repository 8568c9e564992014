"""Applies every rule at every site."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .answers import Answer
from .rules import Kind, Rule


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
