import numpy as np
import polars as pl
import pytest

from nodelore.tasks.suspects import MISTAKEN, suspect_labels

CLASSES = pl.Series(["a", "b"])


def suspects(given, probabilities):
    columns = {"label": CLASSES.gather(given), "predicted": CLASSES.gather(probabilities.argmax(axis=1))}
    return suspect_labels(pl.DataFrame({"id": np.arange(len(given)), **columns}), probabilities, CLASSES)


def test_the_scores_add_up_to_the_wrong_labels_among_the_suspects():
    random = np.random.default_rng(0)
    chance = random.beta(0.3, 0.3, 100_000)
    truth, redrawn = (random.random(len(chance)) < chance).astype(int), random.random(len(chance)) < MISTAKEN
    given = np.where(redrawn, random.integers(2, size=len(chance)), truth)
    found = suspects(given, np.column_stack([1 - chance, chance]))
    assert found["score"].sum() == pytest.approx(redrawn[found["id"]].sum(), rel=0.05)


def test_a_rare_class_that_the_model_cannot_find_is_not_accused():
    given, probabilities = (np.arange(1000) < 40).astype(int), np.tile([0.96, 0.04], (1000, 1))
    probabilities[-1] = 0.002, 0.998
    found = suspects(given, probabilities)
    assert found["id"][0] == 999 and found["score"][0] > 0.9
    assert found["score"][1:].max() < 0.2
