"""The methods page says what the code does."""

import re

import numpy as np
import pytest

from tests.programs import ROOT
from wmbook.experiments.ball.impostors import IMPOSTORS
from wmlib.audit import audit_ball, prompts
from wmlib.audit.worlds import exam_of

PAGE = (ROOT / "book/reference/methods.md").read_text("utf-8").replace("−", "-")
WORLDS = dict(zip(("ball", "lattice"), re.split(r"## The (?:ball|gas)\n", PAGE)[1:], strict=True))


def rows(world, heading):
    section = WORLDS[world].split(f"### {heading}\n")[1].split("\n#")[0]
    lines = [line for line in section.splitlines() if line.startswith("| `")]
    return [line.replace("`", "").strip("| ").split(" | ") for line in lines]


@pytest.mark.parametrize("world", WORLDS)
def test_every_figure_has_its_prompts_range_and_threshold(world):
    for check in exam_of(world).checks:
        expected = [
            [
                "value" if x is check else x.name,
                ", ".join(x.prompts),
                "{:g} to {:g}".format(*x.limits),
                f"{x.needs} {x.threshold:g}",
            ]
            for x in (check, *check.parts)
        ]
        assert [row[:2] + row[3:] for row in rows(world, f"`{check.name}`")] == expected


@pytest.mark.parametrize("world", WORLDS)
def test_every_prompt_has_its_sizes(world):
    expected = [
        [name, str(x.frames.shape[1]), str(x.steps), str(len(x.frames))]
        for name, x in prompts(world).items()
    ]
    assert [row[:4] for row in rows(world, "Prompts")] == expected


def place(frame):
    """The page's three steps, written without the library."""
    red, green, blue = np.moveaxis(frame.astype(int), -1, 0)
    row, column = np.indices((64, 64))
    weight = (red - 80).clip(0, 60) * (row < 60)
    r, c = (int(np.average(x, weights=weight)) for x in (row, column))
    near = (r - 7 <= row) & (row <= r + 8) & (c - 7 <= column) & (column <= c + 8)
    near &= (row < 60) | (3 * red > 2 * blue) | (red > green + 20)
    weight = ((77 * red + 150 * green + 29 * blue) // 256 - 28).clip(0, 100) * near
    r, c = (np.average(x, weights=weight) for x in (row, column))
    return (c + 0.5) / 64, 1 - (r + 0.5) / 64


def test_speed_follows_from_the_prompts_frames_and_the_answers():
    model = IMPOSTORS["half the law"][1]
    errors = []
    for name in ("light", "heavy"):
        question = prompts("ball", episodes=20)[name]
        answer = model.dream(question.frames, question.actions)
        for shown, film in zip(question.frames[:, 0], answer, strict=True):
            x, y = place(shown)
            _, green, blue = shown[int(64 * (1 - y)), int(64 * x)].astype(int)
            mass = 2 ** ((90 - green if green > 90 else blue - 70) / 130)
            velocity = np.polyfit(range(7), [place(frame) for frame in film], 1)[0]
            errors.append(abs(np.linalg.norm(velocity) / (0.022 / mass) - 1))
    found = audit_ball(model, episodes=20, checks="speed").checks["speed"]
    assert found.value == pytest.approx(np.mean(errors), abs=0.003) and found.value > 0.1
