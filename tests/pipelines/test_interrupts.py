import signal
import threading

import pytest

from nodelore.pipelines import interrupts


@pytest.fixture(autouse=True)
def listening(monkeypatch):
    monkeypatch.setattr(interrupts, "_heard", threading.Event())
    before = signal.getsignal(signal.SIGINT)
    interrupts.listen()
    yield
    signal.signal(signal.SIGINT, before)


def test_an_interrupt_that_a_library_turns_into_an_error_is_still_one():
    with pytest.raises(ValueError, match="plain"), interrupts.unmasked():
        raise ValueError("plain")
    with pytest.raises(KeyboardInterrupt), interrupts.unmasked():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ValueError("masked") from None


def test_a_held_interrupt_comes_when_the_block_ends():
    finished = False
    with pytest.raises(KeyboardInterrupt), interrupts.held():
        signal.raise_signal(signal.SIGINT)
        finished = True
    assert finished
