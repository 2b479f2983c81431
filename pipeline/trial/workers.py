"""Running jobs locally or on a Dask cluster. Workers get the data once and write nothing."""

import importlib.util
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import joblib
from joblib.externals import loky
from threadpoolctl import threadpool_limits

from pipeline.errors import InputError
from pipeline.provenance import fitting_code
from pipeline.settings.params import Study
from pipeline.startup import collect_garbage_rarely

Key = TypeVar("Key")
Shared = TypeVar("Shared")
Result = TypeVar("Result")
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_held: list[Any] = []  # what the jobs share, in a local worker


def run_jobs(
    jobs: Iterable[tuple[Key, Callable[[Shared], Result]]], shared: Shared, where: Study
) -> Iterator[tuple[Key, Result | BaseException]]:
    """Each job's result or error, as it finishes. A job is taken only when a worker is free."""
    checked = ((key, partial(_run, job, fitting_code())) for key, job in jobs)
    if where.scheduler:
        return _run_on_cluster(checked, shared, where.scheduler)
    return _run_locally(checked, shared, where.workers or joblib.cpu_count())


def _run(job: Callable[[Shared], Result], code: str, shared: Shared) -> Result:
    """On one thread, so that a result is the same on any worker."""
    if code != fitting_code():
        raise InputError("a worker has another version of naim-pipeline than the driver.")
    with threadpool_limits(1):
        return job(shared)


def _run_locally(
    jobs: Iterator[tuple[Key, Callable[..., Any]]], shared: object, workers: int
) -> Iterator[tuple[Key, Any]]:
    """Each worker is a pool of its own, so one that crashes takes no other job with it."""

    def new_worker() -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            1, initializer=_start, initargs=(shared, os.getpid()), env=_ONE_THREAD
        )

    # Loky restarts a worker whose memory has grown, which is harmless.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    idle: list[loky.ProcessPoolExecutor] = []
    running: dict[Future[Any], tuple[Key, loky.ProcessPoolExecutor]] = {}
    try:
        while True:
            for key, job in islice(jobs, workers - len(running)):
                worker = idle.pop() if idle else new_worker()
                running[worker.submit(_run_held, job)] = key, worker
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (key, worker), error = running.pop(future), future.exception()
                if not isinstance(error, loky.BrokenProcessPool):
                    idle.append(worker)
                yield key, error or future.result()
    finally:
        for worker in [*idle, *(worker for _, worker in running.values())]:
            worker.shutdown(kill_workers=True)


def _start(shared: object, driver: int) -> None:
    def leave_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(1)
        os._exit(1)

    collect_garbage_rarely()
    _held.append(shared)
    threading.Thread(target=leave_with_driver, daemon=True).start()


def _run_held(job: Callable[[Any], Result]) -> Result:
    return job(_held[0])


def _run_on_cluster(
    jobs: Iterator[tuple[Key, Callable[..., Any]]], shared: object, scheduler: str
) -> Iterator[tuple[Key, Any]]:
    if not importlib.util.find_spec("distributed"):
        raise InputError("study.scheduler needs Dask: install the `cluster` extra.")
    import dask
    from distributed import Client, as_completed

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"study.scheduler: no Dask scheduler answers at {scheduler} ({error})."
        ) from None
    with client:
        if not client.nthreads():
            print("Waiting for a Dask worker to join.", flush=True)
        # As tasks, unlike scattered data, the tables outlive every worker that held them.
        with warnings.catch_warnings(action="ignore"):  # of a large graph, which is sent once
            held = client.compute(dask.delayed(shared, traverse=False))
        running: dict[Any, Key] = {}
        finished = as_completed(loop=client.loop)
        while True:
            free = max(1, sum(client.nthreads().values())) - len(running)
            for key, job in islice(jobs, max(0, free)):
                running[future := client.submit(job, held, pure=False)] = key
                finished.add(future)
            if not running:
                return
            future = next(finished)
            try:
                outcome = future.result()
            except Exception as error:  # any failure of a user's model
                outcome = error
            yield running.pop(future), outcome
