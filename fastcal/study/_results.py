"""A study's per-replicate scores, and their summaries."""

import math
from typing import Any

import numpy as np

from fastcal._inputs.options import check_choice
from fastcal._records import record
from fastcal.metrics.binned import BinnedMetrics, normal_quantile
from fastcal.study._profiles import BASELINE, TRUE_RISK
from fastcal.study._settings import Settings

STAGES = ("raw", "platt", "isotonic")


@record
class Summary:
    """Means over replicates. What is undefined, such as the spread of one replicate, is None."""

    ece: float
    ece_low: float | None
    ece_high: float | None
    """A 95% Student's t interval for the mean ECE."""
    win_rate: float | None
    """The share of replicates with a lower ECE than the baseline has on the same cases."""
    cohens_d: float | None
    """The mean of those paired differences over their standard deviation; negative is better."""
    mce: float
    brier: float
    brier_sd: float | None
    reliability: float
    resolution: float
    uncertainty: float


@record
class Study:
    """What `run` returns. Each metric is an array with a value for each replicate."""

    settings: Settings
    methods: dict[str, BinnedMetrics]
    """The true risks, the models and the ensembles, scored on all cases."""
    held_out: dict[str, dict[str, BinnedMetrics]]
    """On the held-out half: ``"raw"``, and for ensembles ``"platt"`` and ``"isotonic"``."""
    n_smoothed: int
    """How many Platt fits had no maximum of the likelihood, and used Platt's smoothed targets."""

    def summary(self, stage: str | None = None) -> dict[str, Summary]:
        """Each method's summary on all cases, or on the held-out half at one of the stages."""
        if stage is None:
            scores, baseline = self.methods, self.methods[BASELINE]
        else:
            check_choice("stage", stage, STAGES)
            scores = {name: own[stage] for name, own in self.held_out.items() if stage in own}
            baseline = self.held_out[BASELINE]["raw"]
        return dict(zip(scores, summarise(list(scores.values()), baseline), strict=True))

    def ranking(self) -> list[tuple[str, str, Summary]]:
        """(method, stage, summary) for the baseline and the ensembles, by held-out ECE."""
        strategies = [
            (name, stage, summary)
            for stage in STAGES
            for name, summary in self.summary(stage).items()
            if name == BASELINE or name in self.settings.pools
        ]
        return sorted(strategies, key=lambda strategy: strategy[2].ece)

    def to_dict(self) -> dict[str, Any]:
        """The settings and summaries, as JSON holds them."""
        methods = {name: dict(vars(summary)) for name, summary in self.summary().items()}
        for name, own in methods.items():
            own["held_out_ece"] = float(self.held_out[name]["raw"].ece.mean())
        return {
            "settings": self.settings.to_dict(),
            TRUE_RISK: methods.pop(TRUE_RISK),
            "methods": methods,
            "recalibration": {
                name: {stage: float(own.ece.mean()) for stage, own in self.held_out[name].items()}
                for name in self.settings.pools
            },
            "ranking": [
                {"method": name, "stage": stage, "ece": summary.ece, "brier": summary.brier}
                for name, stage, summary in self.ranking()
            ],
            "n_smoothed": self.n_smoothed,
        }

    def __repr__(self) -> str:
        errors = ", ".join(f"{name}={own.ece.mean():.3f}" for name, own in self.methods.items())
        return f"Study({self.settings.n_replicates} x {self.settings.n_samples}; ECE: {errors})"


def _t_quantile(freedom: int) -> float:
    if freedom >= 49:  # within 0.002, and importing scipy.special takes longer than the study
        z = normal_quantile(0.95)
        return z + (z**3 + z) / (4 * freedom)
    from scipy.special import stdtrit

    return stdtrit(freedom, 0.975)


def summarise(methods: list[BinnedMetrics], baseline: BinnedMetrics) -> list[Summary]:
    """Each method's scores, set adifferencest the baseline's on the same cases."""
    metrics, n = list(vars(baseline)), len(baseline.ece)
    scores = np.array([[*vars(own).values()] for own in methods])
    ece, brier = (scores[:, metrics.index(name)] for name in ("ece", "brier"))
    # A pool of one model differs from that model by rounding alone, which is no win.
    differences = np.round(ece - baseline.ece, 13)
    spreads = np.std([ece, brier, differences], axis=2, ddof=1).T.tolist() if n > 1 else None
    wins, shifts = (differences < 0).mean(axis=1).tolist(), differences.mean(axis=1).tolist()
    reach = float(_t_quantile(n - 1)) / math.sqrt(n) if n > 1 else 0.0
    summaries = []
    for k, row in enumerate(scores.mean(axis=2).tolist()):
        means = dict(zip(metrics, row, strict=True))
        ece_sd, brier_sd, shift_sd = spreads[k] if spreads else (None, None, None)
        summaries.append(
            Summary(
                ece_low=None if ece_sd is None else max(means["ece"] - reach * ece_sd, 0.0),
                ece_high=None if ece_sd is None else min(means["ece"] + reach * ece_sd, 1.0),
                win_rate=None if methods[k] is baseline else wins[k],
                cohens_d=shifts[k] / shift_sd if shift_sd else None,
                brier_sd=brier_sd,
                **means,
            )
        )
    return summaries
