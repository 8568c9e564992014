"""The folders of the source show its design only while none includes another that includes it."""

import graphlib
import re
import unittest
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [
    *("core", "sandbox", "compiler", "emulator", "device", "profiler", "reference"),
    *("evaluator", "providers", "results", "harness", "python"),
]


def includes():
    """Each source file with a header of ours that it includes."""
    for folder in FOLDERS:
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".h", ".cpp"):
                for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                    yield path.relative_to(ROOT), Path(header)


def find_cycle(pairs, part_of):
    uses = defaultdict(set)
    for source, header in pairs:
        if part_of(source) != part_of(header):
            uses[part_of(source)].add(part_of(header))
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def stage_of(path):
    """A file at the top of a folder stands alone: it is the stages' interface, or joins them."""
    return "/".join(path.parts[:2])


class Layout(unittest.TestCase):
    def test_top_folders_depend_one_way(self):
        self.assertIsNone(find_cycle(includes(), lambda path: path.parts[0]))

    def test_stages_depend_one_way(self):
        self.assertIsNone(find_cycle(includes(), stage_of))

    def test_a_cycle_would_be_found(self):
        back = (Path("emulator/ptx/lexer.h"), Path("emulator/execution/warp.h"))
        self.assertIsNotNone(find_cycle([*includes(), back], stage_of))

    def test_the_architecture_names_only_what_exists(self):
        text = (ROOT / "docs/architecture.md").read_text()
        paths = [name for name in re.findall(r"`([\w/.]+)`", text) if name.split("/")[0] in FOLDERS]
        self.assertGreater(len(paths), 20)
        self.assertEqual([name for name in paths if not (ROOT / name).exists()], [])


if __name__ == "__main__":
    unittest.main()
