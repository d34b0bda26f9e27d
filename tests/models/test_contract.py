"""What every method promises, whatever is inside it."""

import importlib
import subprocess
import sys
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
import safetensors.numpy
import torch

from nodelore.configs.compute import Compute
from nodelore.configs.loader import validate
from nodelore.models.contract import Context, Labels
from nodelore.models.odin import methods as odin
from nodelore.models.registry import FAST, METHODS
from nodelore.tasks.walk.choices import resolve
from tests.views import accuracy, as_new, graph_of, labelled, only, planted, run

# The tiny encoder is random and the graph small, so fine-tuning needs a high rate and no cap; the rest can be brief.
QUICK = {"learning_rate": 5e-3, "tokens_per_node": None, "hidden": 32}
SHALLOW = {f"{name}.encoder.graph_layers": [1] for name in ("odin", "light_odin")}  # it has two layers
SETTINGS = resolve(validate(SHALLOW), foreign_script=False)
REFITTED = [name for name, method in METHODS.items() if method.refits]


@pytest.fixture(scope="module", autouse=True)
def brief():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nodelore.models.frozen.networks.STEPS", (30, 30))
        yield


def quick(settings):
    nested = {f.name: quick(getattr(settings, f.name)) for f in fields(settings) if is_dataclass(f.type)}
    return replace(settings, **nested, **{f.name: QUICK[f.name] for f in fields(settings) if f.name in QUICK})


class Fitted:
    """A method's steps, fitted in turn and stored as the pipeline stores them."""

    def __init__(self, name, view, labels, context):
        self.context, self.steps, outputs, weights = context, [], {}, None
        for step in METHODS[name].steps:
            module, settings = importlib.import_module(step.module), SETTINGS.section(step.section)
            settings = quick(settings)
            fitting, given = replace(context, earlier=weights, loaded={}), labels if step.reads_labels else None
            weights = stored(module.fit(seen(view, step, outputs), given, settings, fitting))
            scoring = seen(view, step, outputs)
            outputs = module.apply(scoring, weights, settings, replace(context, loaded={}))
            assert all(len(values) == view.size for values in scoring.memory.values())
            memory = {k: v.astype(np.float16) if v.dtype.kind == "f" else v for k, v in scoring.memory.items()}
            self.steps.append((step, module, settings, weights, stored(memory)))
        self.probabilities = outputs["probabilities"]

    def predict(self, view):
        outputs = {}
        for step, module, settings, weights, memory in self.steps:
            scoring = replace(seen(view, step, outputs), memory=memory)
            outputs = module.apply(scoring, weights, settings, replace(self.context, loaded={}))
        return outputs["probabilities"]


def seen(view, step, earlier):
    view = only(view, "keys", *step.features, *step.graphs)
    return replace(view, features=view.features | earlier)


def stored(arrays):
    return safetensors.numpy.load(safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()}))


def assert_probabilities(values, rows, classes):
    assert values.shape == (rows, classes)
    assert (values >= 0).all()
    np.testing.assert_allclose(values.sum(axis=1), 1, atol=1e-4)


@pytest.fixture(scope="module")
def context(tiny_encoder, tiny_causal):
    return Context(folder=lambda name: tiny_causal if name == SETTINGS.g2rammar.pretrain.model else tiny_encoder)


@pytest.fixture(scope="module", params=METHODS)
def case(request, context):
    view, truth = planted()
    return request.param, view, truth, Fitted(request.param, view, labelled(truth)[0], context)


def test_learns_planted_classes(case):
    _, view, truth, fitted = case
    assert_probabilities(fitted.probabilities, view.size, 3)
    assert accuracy(fitted.probabilities, truth, labelled(truth)[1]) >= 0.75


def test_same_seed_gives_the_same_result(case, context):
    name, view, truth, fitted = case
    torch.rand(1)
    np.testing.assert_array_equal(Fitted(name, view, labelled(truth)[0], context).probabilities, fitted.probabilities)


def test_new_nodes_are_scored_from_one_hop_without_touching_random_state(case):
    name, view, truth, fitted = case
    rows = np.flatnonzero(labelled(truth)[1])
    before = torch.get_rng_state(), np.random.get_state()[1].copy()
    predicted = fitted.predict(as_new(view, rows))
    assert torch.equal(before[0], torch.get_rng_state())
    assert np.array_equal(before[1], np.random.get_state()[1])
    assert (predicted.argmax(axis=1) == fitted.probabilities[rows].argmax(axis=1)).mean() >= 0.8
    if name in (*REFITTED, *odin.FAMILY):  # the others walk further than one hop in training
        np.testing.assert_allclose(predicted, fitted.probabilities[rows], atol=0.02)


def test_a_new_node_may_have_no_links(case):
    _, view, _, fitted = case
    alone = replace(view, graphs=dict.fromkeys(view.graphs, graph_of(view.size, [])))
    assert_probabilities(fitted.predict(as_new(alone, np.array([4]))), 1, 3)


@pytest.mark.parametrize("name", METHODS)
def test_copes_with_the_least_input(name, context):
    """Ten nodes, no link, no annotation, no validation label, classes with one example and none; in bfloat16."""
    view, _ = planted(size=10)
    view = replace(only(view, "keys", "text", "vectors", "lexical", "words"), graphs={"given": graph_of(10, [])})
    labels = Labels(np.array([0, 1, -1, 0, -1, -1, 0, -1, -1, -1]), np.full(10, -1), 3)
    fitted = Fitted(name, view, labels, replace(context, compute=Compute(bf16=True)))
    assert_probabilities(fitted.probabilities, 10, 3)


@pytest.mark.parametrize("name", REFITTED)
def test_a_refit_learns_from_the_added_labels(name):
    view, truth = planted()
    labels, test = labelled(truth)
    blank = np.full(view.size, -1)
    first, _ = run(name, view, Labels(np.where(truth < 2, labels.train, -1), blank, 3))
    _, probabilities = run(name, view, Labels(labels.train, blank, 3), context=Context(previous=first))
    assert accuracy(probabilities, truth, test & (truth == 2)) >= 0.8


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if not method.needs_examples])
def test_class_names_are_enough_where_promised(name):
    view, truth = planted()
    blank = np.full(view.size, -1)
    _, probabilities = run(name, view, replace(labelled(truth)[0], train=blank, val=blank))
    assert accuracy(probabilities, truth, blank < 0) >= 0.9


def test_the_registry_and_the_fast_methods_import_little():
    modules = ", ".join(step.module for name in FAST for step in METHODS[name].steps)
    code = (
        "import sys, nodelore.models.registry, nodelore.models.blend; assert 'torch' not in sys.modules;"
        f"import nodelore.models.folds, {modules};"
        "assert not {'torch_geometric', 'transformers', 'sklearn', 'optuna'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
