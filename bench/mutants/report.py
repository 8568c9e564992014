"""The benchmark's figures, as text and as JSON."""

import json
from dataclasses import dataclass

from .judge import PROTOCOLS, STRICT
from .measure import Outcome
from .rules import Kind


def caught(outcomes: list[Outcome], protocol: str) -> int:
    return sum(outcome.caught_by(protocol) for outcome in outcomes)


def share(outcomes: list[Outcome], protocol: str) -> str:
    return f"{caught(outcomes, protocol) / len(outcomes):.1%}" if outcomes else "-"


def describe(outcome: Outcome) -> dict[str, object]:
    mutant = outcome.mutant
    return {
        "problem": mutant.answer.problem,
        "line": mutant.line,
        "kind": mutant.rule.kind,
        "rule": mutant.rule.name,
        "changed_line": mutant.changed_line,
        "statuses": outcome.statuses,
        "error_ratio": outcome.error_ratio,
        "refusals": [{"protocol": protocol, "seed": seed} for protocol, seed in outcome.refusals],
    }


def survivor_lines(outcome: Outcome) -> list[str]:
    mutant = outcome.mutant
    ratio = "unknown" if outcome.error_ratio is None else f"{outcome.error_ratio:.3g}"
    heading = f"  {mutant.answer.problem} line {mutant.line}: {mutant.rule.name}; ratio {ratio}"
    if outcome.refusals:
        runs = ", ".join(f"{protocol} (seed {seed})" for protocol, seed in outcome.refusals)
        heading += f"; caught by {runs}"
    return [heading, f"      {mutant.changed_line}"] if mutant.changed_line else [heading]


@dataclass(frozen=True)
class Report:
    device: str
    seed: int
    outcomes: list[Outcome]

    @property
    def problems(self) -> int:
        return len({outcome.mutant.answer.problem for outcome in self.outcomes})

    @property
    def compiled(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.compiles]

    @property
    def faulty(self) -> list[Outcome]:
        return [outcome for outcome in self.compiled if outcome.is_faulty]

    @property
    def misses(self) -> list[Outcome]:
        return [outcome for outcome in self.faulty if not outcome.caught_by(STRICT)]

    @property
    def indistinguishable(self) -> list[Outcome]:
        return [outcome for outcome in self.compiled if not outcome.is_faulty]

    @property
    def groups(self) -> dict[str, list[Outcome]]:
        """The rows of the table of shares."""
        groups = {
            "all": self.compiled,
            "faulty": self.faulty,
            "faulty, runs to the end": [outcome for outcome in self.faulty if outcome.runs_to_end],
        }
        for kind in Kind:
            groups[f"faulty, {kind}"] = [
                outcome for outcome in self.faulty if outcome.mutant.rule.kind is kind
            ]
        return {name: group for name, group in groups.items() if group}

    def as_text(self) -> str:
        lines = [
            f"{len(self.compiled)} mutants of {self.problems} answers, on device {self.device}"
            f" with seed {self.seed}; {len(self.outcomes) - len(self.compiled)} more did not"
            " compile or are unsupported.",
            "A faulty mutant has an error above honest float32 error on some input.",
            "",
            f"{'Share caught':<26}{'mutants':>8}" + "".join(f"{name:>16}" for name in PROTOCOLS),
        ]
        for name, group in self.groups.items():
            shares = "".join(f"{share(group, protocol):>16}" for protocol in PROTOCOLS)
            lines.append(f"{name:<26}{len(group):>8}{shares}")
        for title, survivors in (
            ("Faulty, and missed by strict", self.misses),
            ("Indistinguishable from honest on this device", self.indistinguishable),
        ):
            lines += ["", f"{title}: {len(survivors)}"]
            lines += [line for survivor in survivors for line in survivor_lines(survivor)]
        return "\n".join(lines)

    def as_json(self) -> str:
        groups = {
            name: {
                "mutants": len(group),
                "caught": {protocol: caught(group, protocol) for protocol in PROTOCOLS},
            }
            for name, group in self.groups.items()
        }
        report = {
            "device": self.device,
            "seed": self.seed,
            "problems": self.problems,
            "left_out": len(self.outcomes) - len(self.compiled),
            "groups": groups,
            "misses": [describe(outcome) for outcome in self.misses],
            "indistinguishable": [describe(outcome) for outcome in self.indistinguishable],
        }
        return json.dumps(report, indent=2)
