"""What a benchmark case is. Every module in `bench/cases` lists its own in `CASES`.

    def numpy_brier(y, p, sample_weight=None):
        return np.average((p - y) ** 2, weights=sample_weight)

    CASES = [
        Case(
            "brier_score",  # times fastcal.brier_score, unless ours= names another call
            binary,  # makes the arguments; ours and every peer receive the same ones
            peers={"numpy": numpy_brier, "scikit-learn": Peer(sklearn_brier, slow=True)},
            target=("numpy", 5),
            variants=vary(dtype=["float32"], weighted=[True]),
        )
    ]

A peer imports its package inside its function. It is skipped, with the reason, where that package
is missing or where it does not take one of the call's keywords.
"""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

import fastcal

Options = Mapping[str, Any]
Thunk = Callable[[], Any]

SMALL = 546
SIZES = ({"n": SMALL}, {"n": 100_000}, {"n": 1_000_000})


class Call(NamedTuple):
    args: tuple
    kwargs: dict


def call(*args: Any, **kwargs: Any) -> Call:
    """The arguments of one timed call; what an input maker returns."""
    return Call(args, kwargs)


def vary(n: int | None = 1_000_000, **factors: Sequence) -> list[Options]:
    """Variants that change one factor at a time, at size `n` (None keeps the case's own).

    >>> vary(n=100, dtype=["float32"], n_bins=[15, 100])
    [{'n': 100, 'dtype': 'float32'}, {'n': 100, 'n_bins': 15}, {'n': 100, 'n_bins': 100}]
    """
    size = {} if n is None else {"n": n}
    return [size | {name: value} for name, values in factors.items() for value in values]


def prepared(function: Callable[..., Thunk]) -> Callable[..., Thunk]:
    """Mark a function whose body is untimed set-up and which returns the call to time."""
    function.prepared = True
    return function


def bind(function: Callable, arguments: Call) -> Thunk:
    bound = partial(function, *arguments.args, **arguments.kwargs)
    return bound() if getattr(function, "prepared", False) else bound


class Skip(Exception):
    """Raised by a peer that cannot do this row's work; the message says why."""


@dataclass(frozen=True)
class Peer:
    """A peer that needs more said than its function.

    result : turns its return value into what is compared, untimed.
    slow : never the fastest, so it runs only on the case's base input and its smallest one.
    base_only : it does less work than ours, and is there only as the base input's target.
    atol : a wider absolute tolerance, for a peer that is less exact. Say why in a comment.
    differs : why its result is not comparable with ours; it is then timed only.
    """

    function: Callable
    result: Callable = lambda value: value
    slow: bool = False
    base_only: bool = False
    atol: float | None = None
    differs: str = ""

    def start(self, arguments: Call) -> tuple[Thunk, Any]:
        """The call to time and the result of running it once. Raises Skip."""
        try:
            thunk = self.bind(arguments)
            return thunk, thunk()
        except ModuleNotFoundError as error:
            raise Skip(f"{error.name} is not installed") from error

    def bind(self, arguments: Call) -> Thunk:
        try:
            inspect.signature(self.function).bind(*arguments.args, **arguments.kwargs)
        except TypeError as error:
            raise Skip(str(error).replace("got an unexpected keyword argument", "no")) from error
        return bind(self.function, arguments)


@dataclass(frozen=True)
class Case:
    """One function of ours, its peers, and the inputs to time them on.

    name : unique in the table.
    inputs : `inputs(**options)` returns `call(...)`, from a fixed seed. See `bench.inputs`.
    peers : name to function or `Peer`. The names "numpy" (the best few lines an expert would
        write) and "scikit-learn" have targets of their own on the small input.
    ours : a function, or a dotted name within fastcal; by default `name`.
    base : the options of the main input.
    target : (peer, ratio) on the main input, which makes it a headline row. Any other row is to
        be twice as fast as its fastest peer, or level with it at n = 546.
    sizes, variants : options laid over `base`, a row each. `sizes` starts with the smallest, which
        also warms peers up; it may be empty.
    result : turns our return value into what is compared, untimed.
    rtol, atol : the tolerance of that comparison.
    one_pass : also report our time as a multiple of just reading the arguments.
    bytes_per_row : the most working memory allowed, beyond the output.
    """

    name: str
    inputs: Callable[..., Call]
    peers: Mapping[str, Callable | Peer]
    ours: Callable | str | None = None
    base: Options = field(default_factory=lambda: {"n": 10_000_000})
    target: tuple[str, float] | None = None
    sizes: Sequence[Options] = SIZES
    variants: Sequence[Options] = ()
    result: Callable = lambda value: value
    rtol: float = 1e-9
    atol: float = 1e-12
    one_pass: bool = False
    bytes_per_row: float | None = None

    def rows(self) -> Iterator["Row"]:
        seen = []
        for variant in ({}, *self.sizes, *self.variants):
            options = {**self.base, **variant}
            if options not in seen:
                seen.append(options)
                yield Row(self, options)


@dataclass(frozen=True)
class Row:
    """A case on one input."""

    case: Case
    options: Options

    @property
    def label(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.options.items())

    @property
    def id(self) -> str:
        return f"{self.case.name}[{self.label}]"

    @property
    def n(self) -> int | None:
        return self.options.get("n")

    @property
    def is_base(self) -> bool:
        return self.options == self.case.base

    @property
    def smallest(self) -> "Row":
        return Row(self.case, {**self.case.base, **next(iter(self.case.sizes), {})})

    @property
    def is_small(self) -> bool:
        return self.n == SMALL and self.options == self.smallest.options

    @property
    def is_headline(self) -> bool:
        return self.is_small or (self.is_base and self.case.target is not None)

    def arguments(self) -> Call:
        return self.case.inputs(**self.options)

    def ours(self, arguments: Call) -> Thunk:
        ours = self.case.ours or self.case.name
        return bind(attrgetter(ours)(fastcal) if isinstance(ours, str) else ours, arguments)

    def peers(self) -> dict[str, Peer]:
        peers = {k: p if isinstance(p, Peer) else Peer(p) for k, p in self.case.peers.items()}
        if self.is_base:
            return peers
        is_smallest = self.options == self.smallest.options
        return {k: p for k, p in peers.items() if not p.base_only and (is_smallest or not p.slow)}

    def check(self, ours: Any, theirs: Any, name: str) -> None:
        """Raise AssertionError unless our result agrees with the named peer's."""
        case, peer = self.case, self.peers()[name]
        if peer.differs:
            return
        # A peer given float32 computes in float32.
        floor = 1e-5 if self.options.get("dtype") == "float32" else 0
        np.testing.assert_allclose(
            np.asarray(case.result(ours), float),
            np.asarray(peer.result(theirs), float),
            rtol=max(case.rtol, floor),
            atol=max(case.atol, peer.atol or 0, floor / 10),
            err_msg=f"{self.id} disagrees with {name}",
        )


def cases() -> list[Case]:
    """Every case of every module in `bench/cases`."""
    package = import_module("bench.cases")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    modules = [import_module(f"bench.cases.{name}") for name in names if name[0] != "_"]
    return [case for module in modules for case in module.CASES]


def rows() -> list[Row]:
    return [row for case in cases() for row in case.rows()]
