"""Pictures of collision tables, and controls with which a reader invents one."""

from __future__ import annotations

import re
from functools import lru_cache

import ipywidgets as widgets
import numpy as np

from wmbook.experiments.lattice import learned_law
from wmbook.figures.controls import View, controls
from wmlib import lattice
from wmlib.arrays import Floats
from wmlib.errors import InputError
from wmlib.lattice.models.law import SCHEDULE
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.expected import BITS, MOVES

LETTERS = "ENWS"
CELL = 9  # pixels along the side of one state's picture


def state_name(state: int) -> str:
    """Name a site's state by the directions of its particles.

    Parameters
    ----------
    state : int
        From 0 to 15. Bit k is set if a particle heads east, north, west or south, in that order.

    Returns
    -------
    str
        The first letter of each direction, such as "EW", or "0" if there is no particle.
    """
    return "".join(letter for letter, bit in zip(LETTERS, BITS[state], strict=True) if bit) or "0"


def table_picture(chances: Floats) -> Floats:
    """Tables (..., 16, 4) as pictures of 4 x 4 sites, with an arm as bright as each chance."""
    centre = CELL // 2
    cells = np.zeros((*chances.shape[:-1], CELL, CELL))
    cells[..., centre, centre] = 20
    for channel, (down, right) in enumerate(MOVES):
        for reach in (1, 2, 3):
            cells[..., centre + reach * down, centre + reach * right] = 64 * chances[..., channel]
    grid = cells.reshape(*chances.shape[:-2], 4, 4, CELL, CELL).swapaxes(-2, -3)
    return grid.reshape(*chances.shape[:-2], 4 * CELL, 4 * CELL)


def law_from_rules(rules: str) -> lattice.Law:
    """Make a collision law from rules that are written as text.

    Parameters
    ----------
    rules : str
        Such as "EW>NS NS>EW": a site's particles before and after a collision, named as
        `state_name` does.

    Returns
    -------
    Law
        The law that follows those rules, and leaves every other state alone.
    """
    table = list(range(16))
    for rule in rules.upper().replace(",", " ").split():
        if not re.fullmatch(r"([ENWS]+|0)>([ENWS]+|0)", rule):
            raise InputError(f"{rule!r} is not a rule. Write one as EW>NS, with 0 for no particle.")
        before, after = (
            sum(2**k for k, letter in enumerate(LETTERS) if letter in side)
            for side in rule.split(">")
        )
        table[before] = after
    return lattice.Law(tuple(table))


@lru_cache(maxsize=4)
def _filmed_and_learned(rules: str) -> tuple[lattice.Law, Frames, lattice.LearnedLaw]:
    law = law_from_rules(rules)
    videos = learned_law.film_by(law, learned_law.speckle(lattice.Filming()))
    return law, videos[0], lattice.learn_law(videos)


def invention(rules: str, update: int) -> View:
    """Film a reader's law, and show the fit's table after some updates."""
    if not rules.strip():
        raise InputError("Type some rules, such as EN>WS WS>EN, press Enter, and then press play.")
    law, video, learned = _filmed_and_learned(rules)
    shown = {
        "frame 3 of one video": video[-1],
        "before the collision": table_picture(BITS),
        "after it, by your law": table_picture(law.chances),
        f"by the fit, at update {update}": table_picture(learned.history[update]),
    }
    wrong = np.count_nonzero(learned.chances != law.chances)
    doubts = ", ".join(map(state_name, learned.unsettled))
    verdict = "It is found." if learned.found else f"It is not found. In doubt: {doubts}."
    return shown, f"The fit's final table differs from yours in {wrong} of 64 bits. {verdict}"


def invention_controls() -> widgets.VBox:
    """A box for a law's rules, and a button that plays the fit."""
    return controls(
        invention,
        rules=widgets.Text(placeholder="EN>WS WS>EN", continuous_update=False),
        update=widgets.Play(value=0, min=0, max=len(SCHEDULE), interval=600),
    )
