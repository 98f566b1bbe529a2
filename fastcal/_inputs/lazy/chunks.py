"""Lines up the chunks of several collections by position, and reduces over them in a tree."""

import math
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from fastcal._inputs.containers import as_array, is_dask, named_columns
from fastcal._inputs.lazy.parts import is_frame, share_partitions

FAN_IN = 8
"""How many results one task combines."""

Combine = Callable[[list[Any]], Any]


class Source:
    """One array, series or frame, as blocks along its sample axis."""

    def __init__(self, part: Any, name: str, axis: int) -> None:
        self.name, self.axis = name, axis
        self.blocks: list[Any] = []
        self.sizes: list[Any] = []
        """NaN where Dask does not know."""
        self.pick: Callable[[Any], Any] | None = None
        """Finds this source in a block that it shares with others."""
        if is_frame(part):
            return
        if is_dask(part):
            whole = part.rechunk({k: -1 for k in range(part.ndim) if k != axis % part.ndim})
            # Optimised apart, arrays would each repeat the work that they share.
            self.blocks = list(whole.to_delayed(optimize_graph=False).flat)
            self.sizes = list(whole.chunks[axis])
        else:
            self.blocks = [part if named_columns(part) else as_array(part, name)]
            self.sizes = [_length(None, axis, self.blocks[0])]


def _bundle(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def read_sources(parts: Sequence[Any], names: Sequence[str], axes: Sequence[int]) -> list[Source]:
    """A source for each part. Columns of one table share their blocks."""
    sources = list(map(Source, parts, names, axes))
    while pending := [k for k, source in enumerate(sources) if not source.blocks]:
        from dask.dataframe import map_partitions

        group = [k for k in pending if share_partitions(parts[pending[0]], parts[k])]
        frames = [parts[k] for k in group]
        bundles = map_partitions(_bundle, *frames, meta=(None, object), enforce_metadata=False)
        blocks = bundles.to_delayed()
        for place, k in enumerate(group):
            sources[k].blocks, sources[k].sizes = blocks, [math.nan] * len(blocks)
            sources[k].pick = itemgetter(place)
    return sources


def _length(pick: Any, axis: int, block: Any) -> int:
    return int((pick(block) if pick else block).shape[axis])


class Cut(NamedTuple):
    """The way from a source's block to its share of one chunk."""

    pick: Any
    axis: int
    span: slice | None = None

    def __call__(self, block: Any) -> Any:
        part = self.pick(block) if self.pick else block
        if self.span is None:
            return part
        if hasattr(type(part), "columns"):
            return getattr(part, "iloc", part)[self.span]
        before = (slice(None),) * (self.axis % part.ndim)
        return getattr(part, "iloc", part)[(*before, self.span) if before else self.span]


class _Result(NamedTuple):
    """What a stretch of chunks gave: None if they are empty."""

    value: Any
    n: int
    aligned: bool = True


def _run_chunk(start: int, cuts: list[Cut], held: list[Any], job: Any, *blocks: Any) -> _Result:
    fetched = iter(blocks)
    parts = [
        cut(next(fetched)) if own is None else own for cut, own in zip(cuts, held, strict=True)
    ]
    n, *others = {part.shape[cut.axis] for part, cut in zip(parts, cuts, strict=True)}
    if others:
        return _Result(None, 0, aligned=False)
    return _Result(job(parts, start) if n else None, n)


def _combine(combine: Combine, *results: _Result) -> _Result:
    if not all(result.aligned for result in results):
        return _Result(None, 0, aligned=False)
    values = [result.value for result in results if result.n]
    return _Result(combine(values) if values else None, sum(result.n for result in results))


def _gather(*values: Any) -> tuple[Any, ...]:
    return values


class _Graph:
    """One layer of tasks on top of the sources; a layer for each task would be slow to build."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.name = f"fastcal-{uuid.uuid4().hex}"
        self.tasks: dict[Any, Any] = {}
        self.below = [source.blocks[0] for source in sources if is_dask(source.blocks[0])]

    def add(self, function: Callable[..., Any], *keys: Any) -> Any:
        key = self.name, len(self.tasks)
        self.tasks[key] = function, *keys
        return key

    def compute(self, key: Any) -> Any:
        graph = HighLevelGraph.from_collections(self.name, self.tasks, self.below)
        return Delayed(key, graph, layer=self.name).compute()


class Chunks:
    """Stretches of rows that lie within one block of every source. Blocks are cut, never joined."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources
        self._n: int | None = None

    @property
    def n(self) -> int:
        """The number of rows, which any pass finds out."""
        if self._n is None:
            self._n = int(self.edges()[-1])
        return self._n

    def _unmeasured(self) -> list[Source]:
        return [source for source in self.sources if math.isnan(sum(source.sizes))]

    def edges(self) -> list[int]:
        """Where chunks begin and end. This takes a pass if any block's size is unknown."""
        if unknown := self._unmeasured():
            graph = _Graph(unknown)
            keys = [
                graph.add(partial(_length, source.pick, source.axis), block.key)
                for source in unknown
                for block in source.blocks
            ]
            sizes = iter(graph.compute(graph.add(_gather, *keys)))
            for source in unknown:
                source.sizes = [next(sizes) for _ in source.blocks]
        head = self.sources[0]
        for source in self.sources:
            if sum(source.sizes) != sum(head.sizes):
                raise ValueError(
                    f"{source.name} has {sum(source.sizes)} rows but {head.name} has "
                    f"{sum(head.sizes)}"
                )
        return sorted({0, *(int(end) for s in self.sources for end in np.cumsum(s.sizes))})

    def _plan(self, measured: bool) -> list[tuple[int, list[tuple[Any, Cut]]]]:
        """Each chunk's first position (0 if not ``measured``), and its block of each source."""
        if not measured:
            cuts = [Cut(source.pick, source.axis) for source in self.sources]
            rows = zip(*(source.blocks for source in self.sources), strict=True)
            return [(0, list(zip(blocks, cuts, strict=True))) for blocks in rows]
        edges = self.edges()
        plan: list[tuple[int, list[tuple[Any, Cut]]]] = [(start, []) for start in edges[:-1]]
        for source in self.sources:
            starts = np.cumsum([0, *source.sizes])
            indices = starts.searchsorted(edges[:-1], "right") - 1
            for (_, shares), (start, stop), k in zip(plan, pairwise(edges), indices, strict=True):
                span = slice(int(start - starts[k]), int(stop - starts[k]))
                shares.append((source.blocks[k], Cut(source.pick, source.axis, span)))
        return plan

    def reduce(self, job: Any, combine: Combine, *, positions: bool = False) -> Any:
        """Run ``job(parts, start)`` on each chunk with rows, and combine in order; None if none.

        Blocks of unknown size are first tried one for one, which saves measuring them. ``start``
        is then 0, unless ``positions`` are asked for.
        """
        paired = len({len(source.blocks) for source in self.sources}) == 1
        measured = positions or not (paired and self._unmeasured())
        graph = _Graph(self.sources)
        # As a task of its own, the job and its settings reach each worker once.
        job_key = graph.add(partial(_identity, job))
        keys = []
        for start, shares in self._plan(measured):
            held = [None if is_dask(block) else cut(block) for block, cut in shares]
            task = partial(_run_chunk, start, [cut for _, cut in shares], held)
            keys.append(graph.add(task, job_key, *(b.key for b, _ in shares if is_dask(b))))
        if not keys:
            return None
        while len(keys) > 1:
            groups = (keys[k : k + FAN_IN] for k in range(0, len(keys), FAN_IN))
            keys = [graph.add(partial(_combine, combine), *group) for group in groups]
        result = graph.compute(keys[0])
        if result.aligned:
            self._n = result.n
            return result.value
        if measured:
            raise ValueError("the Dask input changed its length while it was being read")
        return self.reduce(job, combine, positions=True)


def _identity(value: Any) -> Any:
    return value
