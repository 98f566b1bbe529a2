"""The one place that spreads work over threads.

A job is a serial kernel ``work(first, last, *arguments)`` that handles pieces ``first`` to
``last - 1`` and writes each piece's result to its own slot. The input's size alone decides what
the pieces are, so the bits do not depend on how they are shared out. A job may return a status: a
whole number that is larger the worse its input was.
"""

import ctypes
import time
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import prange, types
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.extending import intrinsic

from fastcal.kernels._jit import Kernel, driver, helper, kernel
from fastcal.kernels._lanes import call_named
from fastcal.kernels._serial import count_threads as count_threads
from fastcal.kernels._serial import launch_lock, note_delay
from fastcal.kernels._vector import smaller
from fastcal.kernels._views import borrow

PARALLEL_COST = 1 << 16
"""Below this many simple operations, starting threads costs more than it saves."""

CHUNK = 1 << 14
"""Values in one piece of a long row."""

_FAILED = 1 << 62  # the status of a kernel that raised
_TASK = ir.FunctionType(cgutils.intp_t, [cgutils.intp_t] * 3)
_CALLBACK = ctypes.CFUNCTYPE(*[ctypes.c_ssize_t] * 4)
_addresses: dict[Any, int] = {}


@intrinsic
def _bind(typing_context: Any, address: Any, job: Any) -> Any:
    """Put ``job`` on the stack, and make a task that passes it to the kernel at ``address``.

    Gives the addresses of both, so that one driver serves kernels of every signature.
    """
    bound = types.Tuple([types.intp, job])
    argument_types = (types.intp, types.intp, *job)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Threads would otherwise fight over the arrays' reference counts at every slice.
        shared = borrow(context, builder, bound, context.make_tuple(builder, bound, values))
        data = cgutils.alloca_once_value(builder, shared)
        task = ir.Function(builder.module, _TASK, builder.module.get_unique_name("fastcal_task"))
        task.linkage = "internal"
        body = ir.IRBuilder(task.append_basic_block())
        target, held = cgutils.unpack_tuple(body, body.load(body.inttoptr(task.args[0], data.type)))
        # A kernel that returns None leaves 0 in the place of its result.
        kernel_type = context.call_conv.get_function_type(types.intp, argument_types)
        status, result = context.call_conv.call_function(
            body,
            body.inttoptr(target, kernel_type.as_pointer()),
            types.intp,
            argument_types,
            [*task.args[1:], *cgutils.unpack_tuple(body, held)],
        )
        body.ret(body.select(status.is_error, cgutils.intp_t(_FAILED), result))
        addresses = [builder.ptrtoint(pointer, cgutils.intp_t) for pointer in (task, data)]
        return context.make_tuple(builder, signature.return_type, addresses)

    return types.UniTuple(types.intp, 2)(types.intp, job), generate


@intrinsic
def _run(typing_context: Any, task: Any, data: Any, first: Any, last: Any) -> Any:
    """Run a task made by `_bind`, and give its status."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], _TASK.as_pointer()), values[1:])

    return types.intp(types.intp, types.intp, types.intp, types.intp), generate


@intrinsic
def _ticks(typing_context: Any) -> Any:
    """The processor's clock, in its own units; 0 where it has none."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_named(builder, "llvm.readcyclecounter", ir.IntType(64))

    return types.int64(), generate


@helper
def _run_timed(task: int, data: int, first: int, last: int) -> tuple[int, int]:
    began = _ticks()
    return _run(task, data, first, last), _ticks() - began


@driver
def _drive(task: int, data: int, n_pieces: int, n_threads: int) -> tuple[int, float]:
    """The worst status, and the share of the time that one thread alone would have saved."""
    # Calling by address keeps kernels out of this function: it compiles once, and the threads run
    # the very machine code that the serial path runs.
    worst, busy, began = 0, 0, _ticks()
    for thread in prange(n_threads):
        share = np.intp(thread) * n_pieces
        status, ticks = _run_timed(task, data, share // n_threads, (share + n_pieces) // n_threads)
        worst = max(worst, status)
        busy += ticks
    return worst, 1.0 - busy / (_ticks() - began)


@kernel
def _spread(address: int, job: tuple[Any, ...], n_pieces: int, n_threads: int) -> tuple[int, float]:
    task, data = _bind(address, job)
    return _drive(task, data, n_pieces, n_threads)


def _address(work: Kernel, arguments: tuple[Any, ...]) -> int:
    key = work, compute_fingerprint(arguments)  # far quicker than `numba.typeof`
    if key not in _addresses:
        signature = tuple(map(numba.typeof, (0, 0, *arguments)))
        work.compile(signature)
        compiled = work.overloads[signature]
        assert compiled.signature.return_type in (types.none, types.intp)
        _addresses[key] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return _addresses[key]


def _on_threads(start: Kernel, task: int, data: Any, n_pieces: int, cost: int) -> int | None:
    """The status of ``start``, or None if the pieces should stay on this thread."""
    n_threads, lock = min(n_pieces, count_threads(cost)), launch_lock()
    if n_threads == 1 or not lock.acquire(blocking=False):
        return None
    try:
        n_compiled, began = len(start.overloads), time.perf_counter()
        status, wasted = start(task, data, n_pieces, n_threads)
    finally:
        lock.release()
    if wasted > 0.0 and len(start.overloads) == n_compiled:
        note_delay(wasted * (time.perf_counter() - began))
    return status


def launch(work: Kernel, n_pieces: int, cost: int, *arguments: Any) -> int:
    """Run ``work`` on every piece, and give the worst status.

    It runs on all threads where that is safe and worth ``cost``.
    """
    if cost >= PARALLEL_COST and n_pieces > 1:
        status = _on_threads(_spread, _address(work, arguments), arguments, n_pieces, cost)
        if status == _FAILED:
            raise MemoryError(f"{work.__name__} failed on a thread")
        if status is not None:
            return status
    return work(0, n_pieces, *arguments) or 0


def launch_calls(calls: Sequence[Callable[[], Any]], cost: int) -> list[Any]:
    """The results of Python calls that release the GIL, such as NumPy's sorts, run side by side.

    They borrow Numba's threads: others would have to compete with those while they spin.
    """
    outcomes: dict[int, tuple[Any, BaseException | None]] = {}

    def task(_: int, first: int, last: int) -> int:
        for index in range(first, last):
            try:
                outcomes[index] = calls[index](), None
            except BaseException as error:  # ctypes would print it and carry on
                outcomes[index] = None, error
        return 0

    if cost < PARALLEL_COST or len(calls) == 1:
        return [call() for call in calls]
    callback = _CALLBACK(task)
    address: Any = ctypes.cast(callback, ctypes.c_void_p).value
    if _on_threads(_drive, address, 0, len(calls), cost) is None:
        return [call() for call in calls]
    for index in range(len(calls)):
        # Only Ctrl-C, arriving between calls, can leave one unmade.
        if error := outcomes.get(index, (None, KeyboardInterrupt()))[1]:
            raise error
    return [outcomes[index][0] for index in range(len(calls))]


def count_chunks(n: int, chunk: int = CHUNK) -> int:
    """How many pieces a row of ``n`` values is cut into."""
    return -(-n // chunk)


@helper
def locate_piece(piece: int, n: int, chunk: int) -> tuple[int, int, int]:
    """The row, start and stop of a piece, where rows of ``n`` values are cut every ``chunk``."""
    if n <= chunk:  # spares short rows two divisions
        return piece, 0, n
    per_row = (n + chunk - 1) // chunk
    start = piece % per_row * chunk
    return piece // per_row, start, smaller(start + chunk, n)
