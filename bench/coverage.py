"""Simulate how often 95% intervals cover the truth, and how often tests reject calibrated data.

Prints Markdown tables of percentages. A figure that misses its target is in bold. Every cell has
its own seed, so a selection repeats the figures of the whole.
"""

import argparse
import re
import zlib
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import fastcal
from bench.populations import DESIGNS, population
from fastcal import multiclass

SIZES = (200, 546, 10_000)
TRUE_ECES = (0.0, 0.02, 0.1)
LEAST_COVERAGE, MOST_WIDTH, REJECTIONS = 0.92, 1.5, (0.03, 0.07)
CLEAR_COVERAGE = 0.94
WIDTH_TRIALS = {200: 100, 546: 50, 10_000: 10}
TEST_RESAMPLES = 199  # the level of a simulated test does not depend on it

METRICS = {
    "ECE": fastcal.ece,
    "ACE": fastcal.ace,
    "smooth ECE": fastcal.smooth_ece,
    "MCE": fastcal.mce,
    "l2 ECE": partial(fastcal.ece, norm="l2"),
    "Brier": fastcal.brier_score,
    "log loss": fastcal.log_loss,
    "ROC AUC": fastcal.roc_auc,
    "average precision": fastcal.average_precision,
    "top-label ECE": multiclass.ece,
    "classwise ECE": partial(multiclass.ece, kind="classwise"),
}


class Study(NamedTuple):
    """A metric or a test, on samples of one design from populations of one shape."""

    subject: str
    shape: str
    design: str = ""
    method: str | None = None

    @property
    def name(self) -> str:
        return ", ".join(filter(None, self))

    def samples(self, n: int, true_ece: float, trials: int) -> Iterator[tuple[list, dict]]:
        """Each trial's arrays and keywords."""
        people = population(self.shape, true_ece)
        rng = np.random.default_rng(zlib.crc32(f"{self.name} {n} {true_ece}".encode()))
        for _ in range(trials):
            cases, y, keywords = DESIGNS[self.design](people, n, rng)
            yield [y, *(p[cases] for p in people.models)], {**keywords, "seed": rng}

    def bounds(self, arrays: list, keywords: dict, method: str | None) -> tuple[float, float]:
        function = fastcal.compare if len(arrays) == 3 else fastcal.confidence_interval
        result = function(METRICS[self.subject], *arrays, method=method, **keywords)
        return result.low, result.high


def studies(subjects: str, shapes: str, designs: str = "") -> list[Study]:
    return [
        Study(subject, shape, design)
        for subject in subjects.split(", ")
        for shape in shapes.split(", ")
        for design in designs.split(", ")
    ]


INTERVALS = [
    Study("ECE", "overconfident", method="percentile"),
    *studies("ECE", "overconfident, rare, local"),
    *studies("ACE, smooth ECE, MCE, l2 ECE", "overconfident"),
    Study("MCE", "too high"),
    *studies("ECE", "overconfident", ", ".join(filter(None, DESIGNS))),
    *studies("ECE", "equal pair, unequal pair"),
    *studies("Brier", "unequal pair"),
    *studies("top-label ECE, classwise ECE", "classes"),
    *studies("Brier, log loss, ROC AUC, average precision", "rare"),
    *studies("Brier", "too low", "correlated groups, case-control"),
]
TESTS = [
    *studies("resample, spiegelhalter, kuiper", "overconfident, rare"),
    *studies("resample, spiegelhalter, kuiper", "too low", "correlated groups, case-control"),
]


def coverage(study: Study, n: int, true_ece: float, trials: int) -> float:
    """The share of intervals that hold the population value."""
    truth = population(study.shape, true_ece).value(METRICS[study.subject], 2)
    samples = study.samples(n, true_ece, trials)
    low, high = np.transpose([study.bounds(*sample, study.method) for sample in samples])
    return np.mean((low - 1e-9 <= truth) & (truth <= high + 1e-9))


def settled_coverage(study: Study, n: int, true_ece: float, trials: int) -> float:
    """A share that is too near its target to tell is taken over five times the trials."""
    share = coverage(study, n, true_ece, trials)
    if study.method is None and share < CLEAR_COVERAGE:
        return coverage(study, n, true_ece, 5 * trials)
    return share


def relative_width(study: Study, n: int, trials: int) -> float:
    """The mean width over that of the percentile interval, at the largest true ECE."""
    widths = [
        [np.ptp(study.bounds(*sample, method)) for method in (study.method, "percentile")]
        for sample in study.samples(n, TRUE_ECES[-1], trials)
    ]
    return np.divide(*np.mean(widths, axis=0))


def rejections(study: Study, n: int, trials: int) -> float:
    """The share of calibrated samples with a p-value of at most 0.05."""
    test = partial(fastcal.calibration_test, method=study.subject, n_resamples=TEST_RESAMPLES)
    samples = study.samples(n, 0.0, trials)
    return np.mean([test(*arrays, **keywords).p_value <= 0.05 for arrays, keywords in samples])


def marked(text: str, on_target: bool) -> str:
    return text if on_target else f"**{text}**"


def interval_cells(study: Study, trials: int) -> list[str]:
    cells, contrast = [], study.method is not None
    trials = -(-trials // 8) if contrast else trials  # slow, and it has no target to settle
    for n in SIZES:
        shares = [settled_coverage(study, n, true_ece, trials) for true_ece in TRUE_ECES]
        texts = [marked(f"{100 * x:.1f}", contrast or x >= LEAST_COVERAGE) for x in shares]
        cells.append(" / ".join(texts))
    if contrast:
        return [*cells, "1"]
    widths = [relative_width(study, n, min(trials, WIDTH_TRIALS[n])) for n in SIZES]
    return [*cells, " / ".join(marked(f"{x:.2f}", x <= MOST_WIDTH) for x in widths)]


def rejection_cells(study: Study, trials: int) -> list[str]:
    shares = [rejections(study, n, trials) for n in SIZES]
    return [marked(f"{100 * x:.1f}", REJECTIONS[0] <= x <= REJECTIONS[1]) for x in shares]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.coverage", description=__doc__)
    parser.add_argument("--trials", type=int, default=400, help="for each interval (default 400)")
    parser.add_argument("--test-trials", type=int, default=1000, help="for each test (1,000)")
    parser.add_argument("-k", default="", metavar="REGEX", help="only rows whose name matches")
    args = parser.parse_args()
    matched = any(re.search(args.k, study.name) for study in INTERVALS + TESTS)
    sizes = [f"n = {n:,}" for n in SIZES]
    tables = [
        (["Interval", *sizes, "Width"], INTERVALS, partial(interval_cells, trials=args.trials)),
        (["Test", *sizes], TESTS, partial(rejection_cells, trials=args.test_trials)),
    ]
    if min(args.trials, args.test_trials) < 1 or not matched:
        parser.error("nothing to simulate: no row matches, or there are no trials")
    for heading, listed, cells_of in tables:
        if chosen := [study for study in listed if re.search(args.k, study.name)]:
            print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
        for study in chosen:
            line = f"| {study.name} | {' | '.join(cells_of(study))} |"
            print(line, flush=True)


if __name__ == "__main__":
    main()
