"""The correct answers that faults are injected into."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "answers"
FRESH_FOLDER = Path(__file__).parent / "fresh_answers"


@dataclass(frozen=True)
class Answer:
    """A correct answer. Its `// Dimensions: NAME=VALUE ...` line gives the `--dim` flags."""

    level: int
    number: int
    source: str

    @property
    def problem(self) -> str:
        return f"{self.level}/{self.number}"

    @property
    def dimensions(self) -> list[str]:
        line = re.search(r"^// Dimensions: (.*)$", self.source, re.MULTILINE)
        return line[1].split() if line else []


def load_answers(folder: Path) -> list[Answer]:
    return [
        Answer(int(path.parent.name.removeprefix("level")), int(path.stem), path.read_text())
        for path in sorted(folder.glob("level*/*.cu"))
    ]
