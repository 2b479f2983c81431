"""Running jobs locally or on a Dask cluster. Workers get the data once and write nothing."""

import importlib.util
import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial

import joblib
from joblib.externals import loky

from pipeline.errors import InputError
from pipeline.settings.params import Mechanism
from pipeline.study.fits import Fit, Outcome, run_fit
from pipeline.study.plan import Job
from pipeline.table.dataset import Dataset

Finished = Iterator[tuple[Job, Outcome | BaseException]]
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_held: dict[str, Dataset] = {}  # in a local worker


def run_locally(
    jobs: Sequence[Job], datasets: Mapping[str, Dataset], workers: int | None
) -> Finished:
    """Each worker is a pool of its own, so one that crashes takes no other job with it."""

    def new_worker() -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            1, initializer=_start, initargs=(datasets, os.getpid()), env=_ONE_THREAD
        )

    # Loky restarts a worker whose memory has grown, which is harmless.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    idle = [new_worker() for _ in range(min(len(jobs), workers or joblib.cpu_count()))]
    waiting = deque(jobs)
    running: dict[Future[Outcome], tuple[Job, loky.ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                job, worker = waiting.popleft(), idle.pop()
                running[worker.submit(_run_held, job.fit, job.tests, job.dataset)] = job, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (job, worker), error = running.pop(future), future.exception()
                idle.append(new_worker() if isinstance(error, loky.BrokenProcessPool) else worker)
                yield job, error or future.result()
    finally:
        for worker in [*idle, *(worker for _, worker in running.values())]:
            worker.shutdown(kill_workers=True)


def _start(datasets: Mapping[str, Dataset], driver: int) -> None:
    def leave_with_driver() -> None:
        while os.getppid() == driver:
            time.sleep(1)
        os._exit(1)

    _held.update(datasets)
    threading.Thread(target=leave_with_driver, daemon=True).start()


def _run_held(fit: Fit, tests: dict[Mechanism, list[float]], dataset: str) -> Outcome:
    return run_fit(fit, tests, _held[dataset])


def run_on_cluster(
    jobs: Sequence[Job], datasets: Mapping[str, Dataset], scheduler: str
) -> Finished:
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
            held = {
                name: client.compute(dask.delayed(dataset, traverse=False))
                for name, dataset in datasets.items()
            }
        futures = {
            client.submit(partial(run_fit, job.fit, job.tests), held[job.dataset], pure=False): job
            for job in jobs
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # any failure of a user's model
                outcome = error
            yield futures[future], outcome
