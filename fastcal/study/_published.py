"""The paper's figures, beside ours."""

from typing import NamedTuple

from fastcal.study._pools import PAPER_POOLS
from fastcal.study._results import Study
from fastcal.study._settings import Settings

# As printed in "Does Ensembling Improve Calibration?". "<" marks a bound.
_FIGURES = {
    "ece": {
        "well_calibrated": "0.054",
        "mean": "0.112",
        "trimmed_mean": "0.081",
        "median": "0.078",
        "geometric_mean": "0.048",
        "best3": "0.171",
    },
    "win_rate": {
        "mean": "0.006",
        "trimmed_mean": "<0.11",
        "median": "<0.11",
        "geometric_mean": "0.672",
    },
    "cohens_d": {"mean": "2.89", "geometric_mean": "-0.44"},
    "brier": {"well_calibrated": "0.188", "trimmed_mean": "0.188", "median": "0.189"},
    "reliability": {"mean": "0.0147", "trimmed_mean": "0.0086", "geometric_mean": "0.0041"},
    "resolution": {
        "mean": "0.0234",
        "trimmed_mean": "0.0238",
        "median": "0.0224",
        "geometric_mean": "0.0240",
    },
    "uncertainty": {"well_calibrated": "0.204"},
    "mce": {"well_calibrated": "0.175", "geometric_mean": "0.162"},
    "platt": {"mean": "0.063", "trimmed_mean": "0.063", "median": "0.060"},
}


class Figure(NamedTuple):
    """One published figure and ours."""

    metric: str
    method: str
    published: str
    ours: float | None

    @property
    def digits(self) -> int:
        return len(self.published.partition(".")[2])

    @property
    def agrees(self) -> bool:
        """Whether ours is within the bound, or rounds to what is printed."""
        if self.ours is None:
            return False
        if self.published.startswith("<"):
            return self.ours < float(self.published[1:])
        return f"{self.ours:.{self.digits}f}" == self.published


def follows_paper(settings: Settings) -> bool:
    """Whether the settings are the paper's, but for seed, floor, effort and further pools."""
    free = ("seed", "floor", "n_replicates", "recalibrate_every", "pools")
    paper = {name: value for name, value in vars(Settings()).items() if name not in free}
    return all(getattr(settings, name) == value for name, value in paper.items()) and all(
        settings.pools.get(name) == name for name in PAPER_POOLS
    )


def beside_published(study: Study) -> list[Figure]:
    """Every figure in the paper's text, for a study that `follows_paper`."""
    ours = study.to_dict()
    return [
        Figure(
            metric,
            method,
            published,
            ours["recalibration" if metric == "platt" else "methods"][method][metric],
        )
        for metric, figures in _FIGURES.items()
        for method, published in figures.items()
    ]
