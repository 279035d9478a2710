"""The images that a run used."""

import random
from collections import Counter, defaultdict
from pathlib import Path

from imgnet.report.run_files import read_table

EXAMPLES = 12


class ClassCounts:
    """Counts by split and class, a few training images, and the folder that holds them all."""

    def __init__(self, run: Path) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self.examples: list[tuple[str, str]] = []
        draws, seen, first, last = random.Random(0), 0, "", ""
        for row in read_table(run / "split.csv"):
            path = row["path"]
            self.counts[row["split"]][row["label"]] += 1
            first, last = min(first or path, path), max(last, path)
            if row["split"] != "train":
                continue
            seen += 1
            if seen <= EXAMPLES:
                self.examples.append((path, row["label"]))
            elif (place := int(draws.random() * seen)) < EXAMPLES:
                self.examples[place] = path, row["label"]
        self.splits = [split for split in ("train", "val", "test") if split in self.counts]
        self.classes = sorted({label for counts in self.counts.values() for label in counts})
        self.largest = max(self.counts["train"].values(), default=1)
        self.root = first[: first.rfind("/") + 1]
        while not last.startswith(self.root):
            self.root = self.root[: self.root.rfind("/", 0, -1) + 1]
