"""The presets that are meant for a GPU, on tiny models and with little training."""

import pytest

import nodelore
from nodelore.models.registry import METHODS
from tests import samples
from tests.chain import with_status

NODES, EDGES = samples.graph(45)
SHORT = {
    **{f"{step}.epochs": 0.01 for step in ("finetune", "stage.plm", "g2rammar.pretrain", "g2rammar.classifier")},
    **{f"methods.{name}.trials": int(name == "text") for name in ("text", "directed", "gcn", "sage", "gat")},
    **{f"{name}.{step}.epochs": 0.5 for name in ("odin", "light_odin") for step in ("encoder", "tune")},
    "semantic.candidates": 10,
    "g2rammar.classifier.walks": 2,
}


@pytest.mark.parametrize(
    ("preset", "methods"),
    [
        ("best", METHODS.keys() - {"backbone", "plm", "plm-sage"}),  # those are baselines
        *((f"paper-{name}", [name]) for name in ("stage", "grammar", "odin", "light-odin")),
    ],
)
def test_a_preset_trains_its_methods_names_its_stand_ins_and_predicts(run, preset, methods):
    result = run(NODES, EDGES, SHORT, preset=preset)
    assert not with_status(result, "failed")
    assert {row["method"] for row in result.summary["leaderboard"]} == set(methods)
    assert any("This run" in note for note in result.summary["notes"]) == preset.startswith("paper")
    assert nodelore.load(result.out).predict(*samples.graph(48))["predicted"].count() == 3
