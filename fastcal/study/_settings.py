"""What a study is run with, checked before anything is drawn."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

from fastcal._inputs.options import MAX_BINS, check_choice, check_count, check_number
from fastcal._records import record
from fastcal.study._pools import FITTED, PAPER_POOLS, POOLS
from fastcal.study._profiles import BASELINE, PROFILES, TRUE_RISK, unchanged

MAX_REPLICATES = 1_000_000
MAX_MODELS = 10_000
MAX_PREDICTIONS = 50_000_000
"""In one replicate, which is the least that the order of the draws lets a study hold."""


@record
class Settings:
    """The arguments of `run`, which describes them."""

    n_replicates: int = 500
    n_samples: int = 546
    seed: int = 42
    floor: float = 0.01
    prevalence: float = 2 / 7
    n_models: Any = None
    n_bins: int = 10
    noise: float = 0.1
    n_calibration: int | None = None
    recalibrate_every: int = 10
    profiles: str = "paper"
    distortions: Any = None
    pools: Any = PAPER_POOLS

    def __post_init__(self) -> None:
        check_choice("profiles", self.profiles, tuple(PROFILES))
        given = PROFILES[self.profiles] if self.distortions is None else self.distortions
        models = {BASELINE: unchanged} | _by_name("distortions", given, ())
        pools = _by_name("pools", self.pools, POOLS)
        if taken := (models.keys() & pools.keys()) | ({*models, *pools} & {TRUE_RISK}):
            raise ValueError(f"the name {min(taken)!r} is taken; rename that model or pool")
        n_models = len(models) if self.n_models is None else self.n_models
        n_models = check_count("n_models", n_models, 1, MAX_MODELS)
        vars(self).update(
            n_replicates=check_count("n_replicates", self.n_replicates, 1, MAX_REPLICATES),
            n_samples=check_count("n_samples", self.n_samples, 2),
            seed=check_count("seed", self.seed, 0, 2**32 - 1),
            floor=check_number("floor", self.floor, 0, 0.5, "[)"),
            prevalence=check_number("prevalence", self.prevalence, 1e-6, 1 - 1e-6),
            n_models=n_models,
            n_bins=check_count("n_bins", self.n_bins, 1, MAX_BINS),
            noise=check_number("noise", self.noise, 0, 1),
            recalibrate_every=check_count("recalibrate_every", self.recalibrate_every, 1),
            distortions=dict(list(models.items())[:n_models]),
            pools=pools,
        )
        if self.n_calibration is not None:
            vars(self)["n_calibration"] = check_count("n_calibration", self.n_calibration, 1)
        if self.n_predictions > MAX_PREDICTIONS:
            raise ValueError(
                f"a replicate holds at most {MAX_PREDICTIONS:,} predictions, but n_samples and "
                f"n_calibration give {n_models:,} models {self.n_samples + self.n_fresh:,} cases"
            )

    @property
    def n_fitting(self) -> int:
        """How many cases a calibrator or a fitted pool learns from."""
        return self.n_calibration or self.n_samples // 2

    @property
    def n_held_out(self) -> int:
        """How many cases a recalibrated ensemble is scored on."""
        return self.n_samples - self.n_samples // 2

    @property
    def n_fresh(self) -> int:
        """How many cases a replicate draws only to fit on."""
        fits = any(isinstance(pool, str) and pool in FITTED for pool in self.pools.values())
        return self.n_fitting if fits or self.n_calibration else 0

    @property
    def n_predictions(self) -> int:
        """How many predictions one replicate holds."""
        return self.n_models * (self.n_samples + self.n_fresh)

    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON holds them, with distortions and pools by name."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"distortions": list(self.distortions), "pools": list(self.pools)}


def _by_name(option: str, given: Any, built_in: tuple[str, ...]) -> dict[str, Callable | str]:
    """Functions or built-in names, given alone, listed or as a mapping, each under its name."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        pairs = [(getattr(item, "__name__", item), item) for item in items]
    if not pairs:
        raise ValueError(f"{option} is empty")
    names = [name for name, _ in pairs]
    for name, item in pairs:
        if isinstance(item, str) and built_in:
            check_choice(option, item, built_in)
        elif not callable(item):
            raise TypeError(f"{option} must hold functions; got {item!r}")
        if not isinstance(name, str) or not name.strip() or not name.isprintable():
            raise ValueError(f"{option} needs a printable name for {name!r}: pass {{name: ...}}")
        if names.count(name) > 1:
            raise ValueError(f"{option} has {name!r} twice; name each in a mapping")
    return dict(pairs)
