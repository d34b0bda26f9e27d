import numpy as np
import pytest
import torch

from nodelore.models import training
from nodelore.models.contract import Context
from nodelore.models.training import Schedule, seeded, train
from nodelore.storage.checkpoints import StoredCheckpoints
from nodelore.storage.store import Store

X, Y = torch.linspace(-1, 1, 48).view(16, 3), torch.linspace(0, 1, 16)[:, None]


def network(dropout=0.0):
    with seeded(0):
        return torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(dropout), torch.nn.Linear(8, 1))


def error(model, rows=slice(None)):
    return (model(X[rows]) - Y[rows]).square().mean()


def flat(model):
    return torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy()


def test_it_equals_torchs_own_adamw():
    ours, theirs = network(), network()
    train(ours, lambda _: error(ours), Schedule(20, 0.01, weight_decay=0.1), Context())
    optimizer = torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1)
    for _ in range(20):
        optimizer.zero_grad()
        error(theirs).backward()
        optimizer.step()
    assert flat(ours) == pytest.approx(flat(theirs), abs=1e-5)


def test_it_stops_early_on_the_best_weights():
    model, scores, seen = network(), iter([1, 3, 2, 2, 9]), []

    def validate():
        seen.append(flat(model).copy())
        return next(scores)

    train(model, lambda _: error(model), Schedule(50, 0.01, patience=2), Context(), validate)
    assert len(seen) == 4
    assert np.array_equal(flat(model), seen[1])


def test_an_interrupted_fit_resumes_to_the_same_weights(monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)

    def fit(key, dies_at=None):
        model, steps = network(dropout=0.3), []

        def loss(step):
            if step == dies_at:
                raise KeyboardInterrupt
            steps.append(step)
            return error(model)

        context = Context(checkpoints=StoredCheckpoints(Store(), key))
        train(model, loss, Schedule(12, 0.05, warmup=0.2), context, lambda: -error(model).item())
        return flat(model), steps

    with pytest.raises(KeyboardInterrupt):
        fit("a", dies_at=7)
    resumed, steps = fit("a")
    assert steps == [7, 8, 9, 10, 11]
    assert np.array_equal(resumed, fit("b")[0])


def test_out_of_memory_halves_the_batch_and_accumulates():
    def fit(room):
        model, sizes = network(), []

        def loss(rows):
            if len(rows) > room:
                raise torch.OutOfMemoryError
            sizes.append(len(rows))
            return error(model, rows)

        train(model, loss, Schedule(5, 0.01), Context(), batches=[np.arange(15)] * 5)
        return flat(model), set(sizes)

    (whole, _), (pieces, sizes) = fit(room=99), fit(room=5)
    assert sizes == {3, 4}
    assert pieces == pytest.approx(whole, abs=1e-5)
    with pytest.raises(torch.OutOfMemoryError):
        fit(room=0)
