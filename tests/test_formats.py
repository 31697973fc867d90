"""Files of format 1, as the release wrote them, still open whole."""

import json

import pytest
import torch
from safetensors.torch import load_file

from tests.programs import ROOT
from wmbook.experiments.sweeps import Sweep
from wmlib import ball, storage
from wmlib.ball.models.recipe import recipe_from
from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.network import NetworkRecipe

RELEASED = ROOT / "tests" / "released"


@pytest.mark.parametrize(
    ("name", "filled", "ratio"),
    [("objects", {"surprising": 0.7}, 1.0), ("rnn-blind", {"kl_weight": 0.25, "blind": True}, 0.7)],
)
def test_a_ball_model_opens_with_the_released_values(name, filled, ratio, tmp_path):
    path = RELEASED / f"{name}.safetensors"
    assert b'format\\": 1' in path.read_bytes()[:2000]
    model, stated = ball.load(path), storage.read(path)[1]["recipe"]
    assert stated == model.recipe.model_dump(mode="json")  # no field is left to a default
    assert filled.items() <= stated.items()
    assert ball.cold_start(model, ball.fresh(30)).ratio.value == pytest.approx(ratio, abs=0.03)
    again = load_file(model.save(tmp_path))
    torch.testing.assert_close(again, load_file(path), rtol=0, atol=0)
    assert (ball.load(tmp_path).recipe, ball.load(tmp_path).command) == (
        model.recipe,
        model.command,
    )


def test_the_rivals_open_with_the_released_values():
    tensors, notes = storage.read(RELEASED / "lattice_rivals.safetensors")
    assert len(notes["recipes"]) == 9 and notes["training_seed"] == 0
    for name, stated in notes["recipes"].items():
        recipe = (DescentRecipe if name == "descent rule" else NetworkRecipe)(**stated)
        assert stated == recipe.model_dump(mode="json") and recipe.backward == name.endswith("b")
        own = {key.partition("/")[2]: x for key, x in tensors.items() if key.startswith(f"{name}/")}
        recipe.build().module.load_state_dict(own)


@pytest.mark.parametrize(
    ("table", "recipe"),
    [
        ("ball_gaps", lambda config: recipe_from(config["recipe"])),
        ("lattice_network", lambda config: NetworkRecipe(**config["recipe"])),
        ("lattice_descent", lambda config: DescentRecipe(**config)),
    ],
)
def test_a_table_opens_with_every_row(table, recipe):
    header, *lines = map(json.loads, (RELEASED / f"{table}.jsonl").read_text("utf-8").splitlines())
    rows = Sweep(table, dict, [], 0).stored(RELEASED)
    assert header["format"] == 1
    assert [(x.result, x.config["seed"]) for x in rows] == [
        (x["result"], x["config"]["seed"]) for x in lines
    ]
    for row in rows:
        assert row.config.get("recipe", row.config) == recipe(row.config).model_dump(mode="json")
