"""The process that runs a flow. A line on its input says that the server is ready; the input's end means stop."""

import gc
import importlib
import os
import signal
import sys
import threading
import time

from nodelore.pipelines.launch import GRACE_SECONDS


def main(run: str, progress: str) -> None:
    ready = threading.Event()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell job inherits it as ignored
    threading.Thread(target=_follow_input, args=[ready], daemon=True).start()
    os.environ |= {"PREFECT_LOGGING_CONSOLE_LEVEL": "CRITICAL", "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
    gc.disable()
    from nodelore.pipelines import flows
    from nodelore.pipelines.display import showing

    for module in ("torch", "onnxruntime", "onnx"):  # while the server starts
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    ready.wait()
    with showing(progress == "1"):
        flows.start(run)


def _follow_input(ready: threading.Event) -> None:
    while os.read(sys.stdin.fileno(), 1):
        ready.set()
    signal.raise_signal(signal.SIGINT) if os.name == "nt" else os.kill(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_SECONDS / 2)
    os._exit(130)


if __name__ == "__main__":
    status = 0
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    sys.stderr.flush()
    os._exit(status)  # everything is stored, and unloading torch and Prefect takes a second or two
