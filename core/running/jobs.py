"""Local processes, which divide the threads among them and map the data's large arrays from shared memory."""

import os
import secrets
import signal
import threading
import time
import warnings
from collections.abc import Generator, Mapping, Sequence

import joblib
from joblib.externals.loky import BrokenProcessPool, get_reusable_executor

from imbfw.core import ops
from imbfw.core.data.dataset import Data
from imbfw.core.evaluation.unit import Outcome
from imbfw.core.running.group import Group
from imbfw.core.running.worker import Answer, packed, work

DIED = "a job died, perhaps for lack of memory. Run again with fewer jobs; finished units are kept."


def in_jobs(groups: Sequence[Group], data: Mapping[str, Data], jobs: int) -> Generator[Outcome, None, None]:
    jobs, run, waiting = min(jobs, len(groups)), secrets.token_hex(8), dict(enumerate(groups))
    call = joblib.delayed(_work)
    calls = [call(index, run, packed(group), data[group.splits.dataset]) for index, group in waiting.items()]
    with joblib.parallel_config("loky", inner_max_num_threads=max(1, ops.thread_count() // jobs)):
        parallel = joblib.Parallel(
            jobs, return_as="generator_unordered", batch_size=1, initializer=_serve, initargs=(os.getpid(),)
        )
    with warnings.catch_warnings():
        # loky takes a worker's growing caches for a leak, and replaces it; and an interrupt cancels tasks on purpose.
        warnings.filterwarnings("ignore", "A worker stopped|.*(still being processed|but not used)")
        answers = parallel(calls)
        try:
            for index, answer in answers:
                del waiting[index]
                yield from answer.received()
        except BrokenProcessPool:
            for group in waiting.values():
                yield from group.failed(DIED)
        finally:
            answers.close()
    if not waiting:
        # joblib would keep the workers, with their memory and with code that may be stale by the next run.
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _work(index: int, run: str, packed_group: bytes, data: Data) -> tuple[int, Answer]:
    return index, work(run, packed_group, lambda: data)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
