"""A sample that stays in Dask's chunks. Each becomes an ordinary `Sample` where it lies."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fastcal._inputs.containers import BLOCK, as_array, is_dask, named_columns
from fastcal._inputs.labels import NamedLabels, named_labels
from fastcal._inputs.lazy.chunks import Chunks, Combine, read_sources
from fastcal._inputs.lazy.jobs import Job
from fastcal._inputs.lazy.parts import Assemble, is_frame, stand_in, take_apart
from fastcal._inputs.reading import read
from fastcal._inputs.sample import NO_OUTCOMES, Sample
from fastcal.kernels._jit import Array
from fastcal.kernels._scan import LOGITS, PROBABILITIES


class Recipe(NamedTuple):
    """How a chunk's parts become a sample."""

    arguments: dict[str, tuple[slice, Assemble]]
    axis: int | None
    pos_label: Any
    nan_policy: str
    domain: int
    value_name: str
    steps: tuple[Callable[[Sample], Sample], ...] = ()


def _on_chunk(recipe: Recipe, job: Any, parts: list[Any], start: int) -> tuple[Any, Any]:
    given = {name: assemble(parts[span]) for name, (span, assemble) in recipe.arguments.items()}
    labels = None if recipe.pos_label is None else NamedLabels(recipe.pos_label)
    y, p, w = given.get("y", NO_OUTCOMES), given["p"], given.get("w")
    sample = read(y, p, w, recipe.axis, labels, recipe.nan_policy, recipe.domain, recipe.value_name)
    sample.first_position = start
    for step in recipe.steps:
        sample = step(sample)
    return job(sample), labels


def _combine(combine: Combine, results: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    values, labels = zip(*results, strict=True)
    return combine(list(values)), labels[0] and NamedLabels.joined(labels)


def _find_fault(logit_cure: str, sample: Sample) -> ValueError | None:
    sample.logit_cure = logit_cure
    step = max(BLOCK // sample.n_rows, 1)
    try:
        for start in range(0, sample.n, step):
            sample._explain_block(start, start + step)
    except ValueError as fault:
        return fault
    return None


def _first(faults: list[ValueError | None]) -> ValueError | None:
    return next(filter(None, faults), None)


def _examples(step: int, chunk: Sample) -> Array:
    return chunk.converted().examples(step)


class LazySample(Sample):
    """Has a sample's layout but not its arrays. Whatever asks for those is refused."""

    lazy, ready = True, False
    chunks: Chunks
    recipe: Recipe

    def _refuse(self) -> NoReturn:
        raise TypeError(
            "this function needs in-memory input, and was given a Dask collection; "
            "call .compute() on it if it fits"
        )

    y = p = w = property(_refuse)
    converted = _refuse  # `block` is refused by way of the arrays

    @property
    def n(self) -> int:  # type: ignore[override]
        return self.chunks.n

    @property
    def weighted(self) -> bool:
        return "w" in self.recipe.arguments

    def fold(self, job: Any, combine: Combine, *, positions: bool = False) -> Any:
        """One pass: ``job(sample)`` on each chunk, and ``combine(list of results)`` in a tree."""
        on_chunk = Job(_on_chunk, self.recipe, job)
        result = self.chunks.reduce(on_chunk, partial(_combine, combine), positions=positions)
        if result is None:
            raise ValueError(f"{self.value_name} is empty")
        if self.labels:
            self.labels.absorb(result[1])
        return result[0]

    def _then(self, *steps: Callable[[Sample], Sample], **changes: Any) -> Sample:
        recipe = self.recipe._replace(steps=self.recipe.steps + steps)
        return super().replace(recipe=recipe, **changes)

    def replace(self, **changes: Any) -> Sample:
        return self._then(methodcaller("replace", **changes), **changes)

    def for_passes(self) -> Sample:
        return self

    def as_probabilities(self) -> Sample:
        if self.domain != LOGITS:
            return self
        return self._then(Sample.as_probabilities, domain=PROBABILITIES)

    def squared(self) -> Sample:
        return self._then(Sample.squared)

    def row(self, index: int) -> Sample:
        steps = Sample.converted, methodcaller("row", index)
        return self._then(*steps, n_rows=1, shape=(), names=None)

    def examples(self, step: int) -> Array:
        return self.fold(partial(_examples, step), np.concatenate)

    def _explain(self) -> NoReturn:
        fault = self.fold(partial(_find_fault, self.logit_cure), _first, positions=True)
        raise fault or ValueError("the input changed while it was being read")


def _is_table(part: Any) -> bool:
    return is_frame(part) if is_dask(part) else named_columns(part) is not None


def _layout(p: Any, name: str, axis: int | None, nan_policy: str, domain: int) -> Sample:
    """What `read` makes of two rows of predictions laid out as these are."""
    parts, assemble = take_apart(p, name)
    own_axis = axis
    if isinstance(p, Mapping):
        own_axis = 0
    elif parts[0] is not p:  # a list adds a first axis
        if axis in (0, -1 - np.ndim(parts[0])):
            raise ValueError(f"a list of Dask collections holds models, so axis cannot be {axis}")
        own_axis = -1 if axis is None else axis - (axis > 0)
    models = []
    for part in parts:
        if _is_table(part):
            shape = (2, len(part.columns)) if is_dask(part) and part.ndim == 2 else (2,)
            models.append(stand_in(part, shape) if is_dask(part) else part[:2])
            continue
        sizes = list((part if is_dask(part) else as_array(part, name)).shape)
        if own_axis is not None and sizes:
            sizes[normalize_axis_index(own_axis, len(sizes))] = 2
        elif sizes and not sizes[0] > 0:  # otherwise its true shape words any error
            sizes[0] = 2
        if math.isnan(sum(sizes)):
            raise ValueError("the number of models is unknown; call .compute_chunk_sizes()")
        models.append(stand_in(part, tuple(sizes)))
    return read(NO_OUTCOMES, assemble(models), None, axis, None, nan_policy, domain, name)


def read_lazily(
    y: Any, p: Any, sample_weight: Any, axis: int | None, pos_label: Any, nan_policy: str,
    domain: int, value_name: str,
) -> LazySample:  # fmt: skip
    """As `read`, where any argument is or holds a Dask collection. Nothing is computed."""
    sample = LazySample()
    sample.domain, sample.value_name = domain, value_name
    layout = _layout(p, value_name, axis, nan_policy, domain)
    for field in ("n_rows", "shape", "axis", "names", "omit"):
        setattr(sample, field, getattr(layout, field))
    if pos_label is not None:
        sample.labels = named_labels(pos_label)

    parts: list[Any] = []
    names, axes, arguments = [], [], {}
    given = {"p": (p, value_name), "y": (y, "y_true"), "w": (sample_weight, "sample_weight")}
    for key, (argument, name) in given.items():
        if argument is NO_OUTCOMES or (key == "w" and argument is None):
            continue
        own, assemble = take_apart(argument, name)
        arguments[key] = slice(len(parts), len(parts) + len(own)), assemble
        for part in own:
            part = part if is_dask(part) or _is_table(part) else as_array(part, name)
            parts.append(part)
            names.append(name)
            axes.append(_sample_axis(part, name, layout, key == "p"))
    sample.chunks = Chunks(read_sources(parts, names, axes))
    positive = sample.labels.positive if sample.labels else None
    sample.recipe = Recipe(arguments, axis, positive, nan_policy, domain, value_name)
    return sample


def _sample_axis(part: Any, name: str, layout: Sample, is_prediction: bool) -> int:
    if _is_table(part) or part.ndim == 1:
        return 0
    if part.ndim == 0:
        raise ValueError(f"{name} must be an array, not a single value")
    is_column = part.shape[1:] == (1,) and not (is_prediction and layout.names is None)
    return 0 if is_column or not layout.shape else max(layout.axis, -part.ndim)
