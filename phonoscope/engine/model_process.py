"""A process for the model, which imports torch while this one starts Dagster and reads audio.

Its threads share one copy of the weights, as a pool of processes could not. Ending it gives back
all their memory.
"""

import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import LifoQueue

import cloudpickle
import psutil
from loky.backend import get_context

from phonoscope.errors import PhonoscopeError

from .processes import ONE_THREAD, settle


class ModelProcess:
    def __init__(self, threads: int, prepare: Callable[[], object]) -> None:
        """It begins with `prepare`."""
        ours, theirs = zip(*(Pipe() for _ in range(threads)), strict=True)
        self._process = get_context("loky").Process(
            target=_serve, args=(prepare, theirs), daemon=True, env=ONE_THREAD
        )
        self._process.start()
        # The last thread to finish is used first, since each that has worked keeps some memory.
        self._idle: LifoQueue[Connection] = LifoQueue()
        for near, far in zip(ours, theirs, strict=True):
            self._idle.put(near)
            far.close()  # or that process could end unnoticed

    def call[Result](self, task: Callable[[], Result]) -> Result:
        """On one of its threads. Several of ours may call at once."""
        request, pipe = cloudpickle.dumps(task), self._idle.get()
        try:
            pipe.send_bytes(request)
            answer = pipe.recv_bytes()
        except EOFError, OSError:
            raise PhonoscopeError(
                "The process that runs the model has ended; most likely memory ran out. Free "
                "some, or choose a smaller model, and run again. Finished work is kept."
            ) from None
        except BaseException:
            self.stop()  # or the next call would get this one's answer
            raise
        finally:
            self._idle.put(pipe)
        result: Result
        result, error = cloudpickle.loads(answer)
        if error:
            raise error
        return result

    def stop(self) -> None:
        if self._process.is_alive():  # by force, since a request to end may go unheeded
            psutil.Process(self._process.pid).kill()
        self._process.join()


def _serve(prepare: Callable[[], object], pipes: list[Connection]) -> None:
    settle()
    with suppress(Exception):  # the first task then meets the same error, and reports it
        prepare()
    for pipe in pipes:
        threading.Thread(target=_answer, args=[pipe], daemon=True).start()
    threading.Event().wait()


def _answer(pipe: Connection) -> None:
    with pipe, suppress(EOFError, OSError):  # the parent has ended
        while True:
            pipe.send_bytes(_outcome(pipe.recv_bytes()))


def _outcome(request: bytes) -> bytes:
    try:
        return bytes(cloudpickle.dumps((cloudpickle.loads(request)(), None)))
    except Exception as error:
        if not isinstance(error, PhonoscopeError | OSError):  # whose message is all that is shown
            error.add_note(traceback.format_exc())
        return bytes(cloudpickle.dumps((None, error)))
