"""Simulate how often the report accuses calibrated models, and how often it is right otherwise.

Prints Markdown tables of percentages. The exit status is 1 if false alarms are significantly more
frequent than the level allows. Only the parts of the report under study are computed.
"""

import argparse
import sys
import zlib
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import linalg, stats

import fastcal
from bench.populations import DESIGNS, N_CASES, Population, population
from fastcal.reporting import _money, _recalibration, _verdict
from fastcal.reporting._evidence import Evidence
from fastcal.reporting._ranges import locate
from fastcal.reporting.findings import MISCALIBRATED

LEVEL, N_BINS, CV = 0.95, 10, 5
SIZES = (200, 546, 2000)
SHAPES = {"even": "overconfident", "skewed": "too low", "rare": "rare"}
LEVEL_SIZES = (200, 1000)
NULLS = [  # the predictions, the design, and how many times --trials, since costs differ
    *((scores, "", 8) for scores in SHAPES),
    (5, "", 2),
    (20, "", 1),
    *(("skewed", design, 1) for design in DESIGNS if design),
    ("rare", "case-control", 1),
    (5, "identical groups", 1),
]
FAULTS = ("overconfident", "too high", "local", "rare")
BREAK_EVEN = {"overconfident": 0.75, "too high": 0.3, "local": 0.75, "rare": 0.1}
STAKES = [
    ("too high", 0.0, ""),
    ("rare", 0.0, ""),
    *((fault, 0.05, "") for fault in FAULTS),
    *(("too high", 0.05, design) for design in DESIGNS if design),
]


@cache
def calibrated(scores: str | int) -> Population:
    """One model by its shape, or several that each know something which the others do not.

    They share little but the outcomes, which is the hard case for an error rate over all of them.
    """
    if isinstance(scores, str):
        return population(SHAPES[scores], 0.0)
    signs = np.tile(linalg.hadamard(32)[1 : scores + 1], N_CASES // 32)
    parts = signs * np.linspace(0.001, 0.49 / scores, N_CASES // 32).repeat(32)
    chance = 0.5 + parts.sum(0)
    return Population(np.column_stack([1 - chance, chance]), tuple(0.5 + parts))


def samples(people: Population, design: str, n: int, trials: int) -> Iterator[tuple]:
    """Each trial's cases, and every model's rows."""
    rng = np.random.default_rng([zlib.crc32(design.encode()), n])
    for trial in range(trials):
        cases, y, keywords = DESIGNS[design](people, n, rng)
        how = *map(keywords.get, ("sample_weight", "groups", "weight_kind")), LEVEL, trial
        yield cases, [Evidence(y, p[cases], *how) for p in people.models]


def accused(models: list[Evidence]) -> bool:
    p_values = _verdict.adjusted_p_values(models, N_BINS)
    return MISCALIBRATED in map(_verdict.judge, models, p_values)


def false_alarms(scores: str | int, design: str, n: int, trials: int) -> int:
    """In how many trials any model is called miscalibrated."""
    return sum(accused(models) for _, models in samples(calibrated(scores), design, n, trials))


def detections(fault: str, true_ece: float, n: int, trials: int) -> tuple[int, int]:
    """In how many trials the fault is found; and in how many of those, some stated range is not
    in truth off in the stated direction."""
    people = population(fault, true_ece)
    (p,), found, wrong = people.models, 0, 0
    for _, (rows,) in samples(people, "", n, trials):
        if accused([rows]):
            truths = [
                (p - people.chances[:, 1])[(each.low <= p) & (p <= each.high)].sum()
                * (each.mean_prob - each.frequency)
                for each in locate(rows)
            ]
            found, wrong = found + 1, wrong + (min(truths) <= 0)
    return found, wrong


def coverage(fault: str, true_ece: float, design: str, n: int, trials: int) -> np.ndarray:
    """How often the intervals for money and for the Brier gain hold the truth: what the stated
    calibrator, fitted to the sample, gains in the population."""
    people, hits = population(fault, true_ece), []
    (p,), chance = people.models, people.chances[:, 1]
    stakes = {"value": 1.0, "cost": BREAK_EVEN[fault], "success_rate": 1.0}
    for _, (rows,) in samples(people, design, n, trials):
        if rows.y.sum() < CV:
            continue
        held_out = _recalibration.cross_validate(rows, _recalibration.split(rows, CV))
        fit = getattr(fastcal, f"fit_{held_out.method}")
        q = fit(rows.y, rows.p, sample_weight=rows.w).predict(p)
        changes = 1.0 * fastcal.decide(q, **stakes) - fastcal.decide(p, **stakes)
        lost = (changes * (chance - stakes["cost"])).mean() * rows.total(np.ones(n))
        gain = ((p - chance) ** 2 - (q - chance) ** 2).mean()
        found = (
            _money.appraise(held_out, stakes).lost,
            _recalibration.gains(held_out, "").brier_gain,
        )
        hits.append([x.low <= true <= x.high for x, true in zip(found, (lost, gain), strict=True)])
    return np.mean(hits, axis=0)


def too_many(count: int, trials: int) -> bool:
    return stats.binom.sf(count - 1, trials, 1 - LEVEL) < 0.001


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _head(title: str, *labels: str, sizes: tuple[int, ...] = SIZES) -> None:
    print(f"\n{title}\n")
    _row(*labels, *(f"n = {n:,}" for n in sizes))
    print("|---" * (len(labels) + len(sizes)) + "|")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.verdicts", description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--only", choices=["level", "power", "coverage"])
    arguments, failed = parser.parse_args(), False
    trials = arguments.trials
    if arguments.only in (None, "level"):
        title = "Reports that call a calibrated model miscalibrated"
        _head(title, "Predictions", "Rows", "Trials", sizes=LEVEL_SIZES)
        for scores, design, times in NULLS:
            counts = [false_alarms(scores, design, n, times * trials) for n in LEVEL_SIZES]
            failed |= any(too_many(count, times * trials) for count in counts)
            name = scores if isinstance(scores, str) else f"{scores} models"
            shares = (f"{100 * count / times / trials:.1f}" for count in counts)
            _row(name, design or "independent", f"{times * trials:,}", *shares)
    if arguments.only in (None, "power"):
        _head("Faults of ECE 0.05 found (of those, with a wrong direction)", "Fault")
        for fault in FAULTS:
            cells = (detections(fault, 0.05, n, trials) for n in SIZES)
            _row(fault, *(f"{100 * k / trials:.0f} ({100 * x / max(k, 1):.1f})" for k, x in cells))
    if arguments.only in (None, "coverage"):
        _head("Coverage of money lost / Brier gain", "Fault", "Rows")
        for fault, true_ece, design in STAKES:
            shares = (100 * coverage(fault, true_ece, design, n, trials) for n in SIZES)
            name = fault if true_ece else f"none, {'rare' if fault == 'rare' else 'skewed'}"
            _row(name, design or "independent", *("{:.0f} / {:.0f}".format(*x) for x in shares))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
