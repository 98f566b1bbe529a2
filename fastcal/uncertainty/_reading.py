"""From a user's arguments to checked `Rows`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastcal._inputs import NO_OUTCOMES, Sample, domain_of, read
from fastcal._inputs.class_reading import read_classes
from fastcal._inputs.groups import read_groups
from fastcal._inputs.options import uses_sampling_weights
from fastcal._ordering import survey
from fastcal.kernels._class_rows import ENDS
from fastcal.kernels._scan import MISSING, RANKS
from fastcal.uncertainty._rows import Rows

Options = Mapping[str, Any]

READING = (
    "sample_weight",
    "weight_kind",
    "axis",
    "pos_label",
    "labels",
    "nan_policy",
    "from_logits",
)
"""The keywords that say how to read the arrays; the rest say what to compute."""


def weights_are_counts(options: Options) -> bool:
    """Whether there are frequency weights. Weights of no stated kind are refused."""
    weighted = options.get("sample_weight") is not None
    sampling = uses_sampling_weights(weighted, options.get("weight_kind"), "judging noise")
    return weighted and not sampling


def read_rows(
    y: Any, p: Any, options: Options, groups: Any, form: str = "probabilities"
) -> tuple[Sample, list[Rows]]:
    """Each model's rows, and a sample that gives results their shape. ``y`` may be None.

    ``form`` is "probabilities", "scores", or for a matrix "top_label" or "classes".
    """
    counts, weights = weights_are_counts(options), options.get("sample_weight")
    nan_policy, from_logits = options.get("nan_policy", "raise"), options.get("from_logits", False)
    if form in ("top_label", "classes"):
        sample, models = _read_matrix(y, p, weights, options, form)
    else:
        how = options.get("axis"), options.get("pos_label"), nan_policy
        domain = RANKS if form == "scores" else domain_of(from_logits)
        sample = read(NO_OUTCOMES if y is None else y, p, weights, *how, domain)
        models = _split(sample)
    codes = None if groups is None else read_groups(groups, models[0].n)[1]
    return sample, [
        replace(rows, y=None if y is None else rows.y, counts=counts, groups=codes)
        for rows in models
    ]


def _split(sample: Sample) -> list[Rows]:
    sample, models = sample.converted().as_probabilities(), []
    for index, surveyed in enumerate(survey(sample)):
        own = sample.row(index)
        y, p, w = own.y[0], own.p[0], own.w[0] if own.weighted else None
        missing = (y != y) | (p != p) if surveyed[MISSING] else None
        bits = int(own.dropped_bits[0])
        models.append(Rows((y > 0).view(np.uint8), p[:, None], w, missing, bits))
    return models


def _read_matrix(
    y: Any, p: Any, weights: Any, options: Options, form: str
) -> tuple[Sample, list[Rows]]:
    from fastcal.multiclass._samples import top_label_sample

    how = options.get("nan_policy", "raise"), options.get("from_logits", False)
    classes = read_classes(NO_OUTCOMES, p, None, None, *how) if y is None else None
    labels = None if classes else options.get("labels")
    classes = read_classes(np.zeros(classes.n, int) if classes else y, p, weights, labels, *how)
    if form == "top_label":
        return Sample(), _split(top_label_sample(classes))
    n, w = classes.n, classes.weights(0, classes.n)
    classes.convert()
    top = classes.measure(ENDS, 0, n)[1][0]
    # Checks the weights, and that some row is left.
    survey(read(NO_OUTCOMES, top, w, nan_policy="omit", domain=RANKS))
    values, bits = (
        (classes.softmax(0, n), 0) if classes.logits else (classes.values, classes.dropped_bits)
    )
    return Sample(), [Rows(classes.codes(0, n), values, w, np.isnan(top), bits)]


def shared_rows(*models: Rows) -> tuple[list[Rows], Any]:
    """The models on the rows that all of them have; and which are missing, or None."""
    masks = [rows.missing for rows in models if rows.missing is not None]
    missing, w = np.any(masks, axis=0) if masks else np.False_, models[0].w
    absent = missing if w is None else missing | (w == 0)
    if absent.all():
        raise ValueError("no rows are left: the models have none in common")
    kept = [rows.take(np.flatnonzero(~absent)) for rows in models] if absent.any() else models
    missing = missing if w is None else missing & (w > 0)
    return [rows.settled() for rows in kept], missing if missing.any() else None


def each_model(models: list[Rows]) -> Any:
    """Each model on its own complete rows."""
    return (shared_rows(rows)[0][0] for rows in models)


def gather(sample: Sample, results: list[Any]) -> Any:
    """From a tuple for each model to one value for each field, in the batch's shape."""
    return map(sample.result, np.array(results, float).swapaxes(0, 1))
