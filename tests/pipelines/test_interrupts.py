import signal
import threading

import pytest

from nodelore.pipelines import interrupts


def test_an_interrupt_that_a_library_turns_into_an_error_is_still_one(monkeypatch):
    monkeypatch.setattr(interrupts, "_heard", threading.Event())
    before = signal.getsignal(signal.SIGINT)
    interrupts.listen()
    try:
        with pytest.raises(ValueError, match="plain"), interrupts.unmasked():
            raise ValueError("plain")
        with pytest.raises(KeyboardInterrupt), interrupts.unmasked():
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise ValueError("masked") from None
    finally:
        signal.signal(signal.SIGINT, before)
