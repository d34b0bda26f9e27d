import numpy as np
import polars as pl
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from nodelore.report import classes, examples, structure, trust, wording
from nodelore.report.layout import lay_out
from tests.report.runs import result


def predictions_of(**options):
    return result(**options)[1]["predictions"]


def rows(split, confidence, right):
    guesses = np.where(right, "a", "b")
    return pl.DataFrame({"label": "a", "split": split, "predicted": guesses, "confidence": confidence})


def test_class_scores_and_confusion_match_scikit_learn():
    test = trust.scored(predictions_of(classes=[f"c{number}" for number in range(50)]), "test")
    scores = classes.class_scores(test)
    pair, names = (test["label"].to_list(), test["predicted"].to_list()), scores["name"].to_list()
    expected = precision_recall_fscore_support(*pair, labels=names, zero_division=0)
    np.testing.assert_allclose(scores.select("precision", "recall", "f1", "nodes").fill_null(0).to_numpy().T, expected)
    assert (classes.confusion(test, scores["name"]).counts == confusion_matrix(*pair, labels=names)).all()


def test_small_classes_fold_into_one_row_without_losing_nodes():
    test = trust.scored(predictions_of(size=4000, classes=[f"c{number}" for number in range(100)]), "test")
    confusion = classes.confusion(test, classes.class_scores(test)["name"])
    assert confusion.counts.shape == (60, 60) and confusion.folded == 41 and confusion.counts.sum() == len(test)


def test_calibration_matches_scikit_learn():
    test = trust.scored(predictions_of(), "test")
    expected = calibration_curve(test["label"] == test["predicted"], test["confidence"], n_bins=10)
    found = pl.DataFrame(trust.calibration(test)).select("accuracy", "confidence").to_numpy().T
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_threshold_keeps_its_promise_on_most_samples():
    """With uniform, calibrated confidences from 0.6 up, the precision above t is (1 + t) / 2: 95% from t = 0.9."""
    random, thresholds = np.random.default_rng(0), []
    for _ in range(30):
        confidence = random.uniform(0.6, 1, 2000)
        found = trust.acceptance(rows("val", confidence, random.random(2000) < confidence))
        thresholds.append(found.threshold if found else 1)
    assert np.mean(np.array(thresholds) >= 0.9) >= 0.85 and np.median(thresholds) < 0.94


def test_test_labels_check_the_threshold_but_never_move_it():
    predictions = predictions_of(size=4000)
    spoiled = predictions.with_columns(label=pl.when(pl.col("split") == "test").then(pl.lit("x")).otherwise("label"))
    honest, refuted = trust.acceptance(predictions), trust.acceptance(spoiled)
    assert honest.threshold == refuted.threshold and not honest.refuted and refuted.refuted
    accepted = predictions.filter(pl.col("confidence") >= honest.threshold)
    assert honest.unlabelled.accepted == accepted["label"].null_count()


@pytest.mark.parametrize(("size", "found"), [(0, False), (20, False), (trust.FEWEST - 1, False), (trust.FEWEST, True)])
def test_a_few_right_answers_prove_nothing(size, found):
    assert bool(trust.acceptance(rows("val", np.full(size, 0.99), np.ones(size, bool)))) == found


def test_equal_confidences_are_accepted_together():
    assert trust.acceptance(rows("val", np.ones(300), np.arange(300) < 200)) is None


def test_the_layout_keeps_clusters_apart():
    random = np.random.default_rng(0)
    cluster = np.arange(400) % 8
    vectors = random.standard_normal((8, 64))[cluster] + random.standard_normal((400, 64))
    places = lay_out(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1:6]
    assert (cluster[nearest] == cluster[:, None]).mean() > 0.95
    assert places.min() >= 0 and places.max() <= 1
    assert np.isfinite(lay_out(np.ones((20, 4)))).all()


def test_degree_bands_double():
    bands = structure.degree_bands(pl.DataFrame({"degree": [0, 1, 2, 3, 8, 15]}))
    assert [tuple(band.values()) for band in bands] == [("0", 1), ("1", 1), ("2–3", 2), ("4–7", 0), ("8–15", 2)]


def test_one_hub_does_not_fill_the_suggested_links():
    links = pl.DataFrame({"source": ["n1", "n2", "n3"], "target": ["n0", "n0", "n4"], "score": [0.8, 0.9, 0.1]})
    assert [row["source"] for row in examples.suggested_links(links, predictions_of())] == ["n2", "n3"]


def test_wording_hides_nothing_by_rounding_or_cutting():
    assert [wording.percent(share, 0) for share in (0, 0.001, 0.998, 1, None)] == ["0%", "<1%", ">99%", "100%", "–"]
    assert [wording.dollars(cost) for cost in (None, 0, 0.001)] == ["unknown", "$0.00", "<$0.01"]
    assert wording.name("x" * 200 + "1") != wording.name("x" * 200 + "2")
