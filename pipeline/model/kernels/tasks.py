"""Running a compiled function's tasks on Numba's threads, as `prange` would."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_SIZE, _BYTES = cgutils.intp_t, cgutils.voidptr_t
_SIZES = _SIZE.as_pointer()
# What the pool calls, in the form of a NumPy ufunc's loop: addresses, lengths, strides and data.
_LOOP = ir.FunctionType(ir.VoidType(), [_SIZES, _SIZES, _SIZES, _BYTES])
# The loop and its arguments, then the numbers of inner dimensions, of arrays and of threads.
_PARALLEL_FOR = ir.FunctionType(
    ir.VoidType(), [_LOOP.as_pointer(), *_LOOP.args, _SIZE, _SIZE, cgutils.int32_t]
)


@intrinsic
def run_tasks(typing: Any, function: Any, tasks: Any, threads: Any, arguments: Any) -> Any:
    """Call `function(task, *arguments)` for each task. False if one ran out of memory."""
    call = function.get_call_type(typing, (types.intp, *arguments), {})
    compiled = function.dispatcher.overloads[call.args]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.add_linking_libs([compiled.library])
        _, task_count, thread_count, packed = values
        job = cgutils.make_anonymous_struct(builder, [cgutils.true_bit, packed])
        shared = cgutils.alloca_once_value(builder, job)
        loop = _loop(context, builder.module, compiled, shared.type)
        # The pool deals out an array of bytes at address 0, so each address is a task's number.
        array = [cgutils.alloca_once_value(builder, n) for n in (_SIZE(0), task_count, _SIZE(1))]
        work = [*array, builder.bitcast(shared, _BYTES)]
        # One thread needs no pool, which a forked process could not use.
        with builder.if_else(builder.icmp_signed(">", thread_count, _SIZE(1))) as (several, one):
            with several:
                pool = cgutils.get_or_insert_function(
                    builder.module, _PARALLEL_FOR, "numba_parallel_for"
                )
                thread_count = builder.trunc(thread_count, cgutils.int32_t)
                builder.call(pool, [loop, *work, _SIZE(0), _SIZE(1), thread_count])
            with one:
                builder.call(loop, work)
        return builder.load(cgutils.gep_inbounds(builder, shared, 0, 0))

    return types.boolean(function, types.intp, types.intp, arguments), emit


def _loop(context: Any, module: Any, compiled: Any, job_pointer: Any) -> Any:
    """The function that runs a range of tasks. Its data are a flag of success and the arguments."""
    loop = ir.Function(module, _LOOP, "tasks")
    loop.linkage = "internal"
    loop.attributes.add("noinline")
    builder = ir.IRBuilder(loop.append_basic_block())
    first, count = builder.load(loop.args[0]), builder.load(loop.args[1])
    job = builder.bitcast(loop.args[3], job_pointer)
    packed = cgutils.unpack_tuple(builder, builder.load(cgutils.gep_inbounds(builder, job, 0, 1)))
    kinds = compiled.signature.args[1:]
    arguments = [_borrowed(context, builder, *pair) for pair in zip(kinds, packed, strict=True)]
    with cgutils.for_range(builder, builder.add(first, count), start=first) as task:
        status, _ = context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, [task.index, *arguments]
        )
        with builder.if_then(status.is_error, likely=False):
            builder.store(cgutils.false_bit, cgutils.gep_inbounds(builder, job, 0, 0))
    builder.ret_void()
    return loop


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """An array without its reference count, for which the threads would compete."""
    if not isinstance(kind, types.Array):
        return value
    array = context.make_array(kind)(context, builder, value)
    array.meminfo = array.meminfo.type(None)
    return array._getvalue()
