"""The process that runs a flow.

On its input come an assignment, then a line once the server is ready. The input's end means stop.
"""

import gc
import importlib
import json
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from itertools import takewhile
from typing import IO

from nodelore.pipelines import interrupts
from nodelore.pipelines.assignment import INTERRUPTED, Assignment
from nodelore.pipelines.processes import GRACE_SECONDS, parents_pipe

# What most runs need. It is imported for as long as the server is still starting.
LIKELY = ("onnx", "onnxruntime", "datasketch", "faiss", "tokenizers", "scipy.optimize", "nodelore.tasks.train")


def main() -> None:
    os.dup(1)  # the server's lifeline stays open, and whatever a library prints goes to standard error
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell job inherits it as ignored
    pipe = parents_pipe()
    if not (line := pipe.readline()).endswith(b"\n"):
        return
    assignment, ready = Assignment(**json.loads(line)), threading.Event()
    threading.Thread(target=_follow_input, args=[pipe, assignment, ready], daemon=True).start()
    logging.raiseExceptions = False  # or each log that the server refuses prints a traceback
    gc.disable()
    from nodelore.pipelines import flows
    from nodelore.pipelines.display import showing

    importlib.import_module("torch")  # before FAISS: on macOS, the other order is known to crash
    for module in takewhile(lambda _: not ready.is_set(), LIKELY):
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    interrupts.listen()  # polars's own handler leaves blocking waits deaf
    ready.wait()
    with showing(assignment.progress):
        flows.carry_out(assignment)


def _follow_input(pipe: IO[bytes], assignment: Assignment, ready: threading.Event) -> None:
    while pipe.read(1):
        ready.set()
    signal.raise_signal(signal.SIGINT) if os.name == "nt" else os.kill(os.getpid(), signal.SIGINT)
    threading.Timer(GRACE_SECONDS - 1, os._exit, [INTERRUPTED]).start()
    time.sleep(GRACE_SECONDS / 2)
    if ready.is_set():  # a stage is deep in native code, and will not hear the signal
        with suppress(Exception):
            importlib.import_module("nodelore.pipelines.reaper").close_stopped(assignment.lease)
    os._exit(INTERRUPTED)


if __name__ == "__main__":
    status = 1
    try:
        main()
        status = 0
    except KeyboardInterrupt:
        status = INTERRUPTED
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        sys.stderr.flush()
        os._exit(status)  # everything is stored, and unloading torch and Prefect takes a second or two
