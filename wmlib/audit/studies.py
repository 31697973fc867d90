"""The two audits. The studies are imported only when one is run."""

import os
from dataclasses import asdict
from typing import Any

from tqdm import tqdm

from wmlib.audit import foreign
from wmlib.audit.results import Audit

AUDITED = "your model"  # its own name might be one of the book's
BALL_MODELS = ("rnn", "rnn-blind", "objects")
BALL_COLUMNS = ("cold_start_r", "cold_start_speed_ratio", "repaint_slope", "horizon")


def _resolve(model: Any) -> tuple[Any, str]:
    kind = foreign.load(os.fspath(model)) if isinstance(model, str | os.PathLike) else model
    return kind, str(getattr(kind, "__name__", AUDITED))


def audit_lattice(model: Any, seed: int = 0) -> Audit:
    """Test a class with `fit(videos)` and `predict(history, rng)`, or the one at "FILE.py:NAME".

    Two are made: one is fitted to the training videos, and one to those videos played backward.
    Python's, NumPy's and torch's global generators are seeded along the way.
    """
    from wmlib.audit.adapters import LatticeAdapter
    from wmlib.figures import label
    from wmlib.figures.lattice import cards
    from wmlib.figures.lattice.films import gallery
    from wmlib.lattice import Study, rivals
    from wmlib.lattice.card import card

    study = Study(seed=seed)
    kind, name = _resolve(model)
    seed = study.settings.seed
    forward = LatticeAdapter(kind, study.videos, seed, "the training videos")
    backward = LatticeAdapter(kind, study.videos[:, ::-1], seed, "the reversed videos")
    study.add(AUDITED, forward, backward)
    theirs = card(study, AUDITED)
    rivals.add_rivals(study)
    names = (*rivals.PARTICLES, *rivals.SAMPLES, *rivals.MEANS)
    book = {other: card(study, other) for other in names}
    rows = [(name, *cards.cells(theirs)), *((label(x), *cards.cells(book[x])) for x in names)]
    film = {
        "films": gallery(study, [AUDITED, "W′", "V2", "network"]),
        "caption": f"The first run of each scenario. “{AUDITED}” is {name}.",
        "alt": "The truth, the audited model and three of the book's.",
    }
    found = {
        "model": name,
        "seed": seed,
        **asdict(theirs),
        "book": {x: asdict(book[x]) for x in names},
    }
    return Audit(name, found, (("model", *cards.COLUMNS), rows, f"Seed {seed}. {cards.KEY}"), film)


def audit_ball(model: Any, seed: int = 0, episodes: int = 200) -> Audit:
    """Test a class with `dream(frames, actions, temperature, seed)`, or one at "FILE.py:NAME"."""
    from wmlib import ball
    from wmlib.audit.adapters import BallAdapter
    from wmlib.ball.measures.causal import as_json

    settings = ball.Settings(seed=seed, episodes=episodes)
    (kind, name), count, seed = _resolve(model), settings.episodes, settings.seed
    name = f"{name} (yours)" if name in BALL_MODELS else name
    models = {name: BallAdapter(kind, seed)} | {key: ball.load(key) for key in BALL_MODELS}
    figures = {
        key: ball.causal_tests(x, count, seed) for key, x in tqdm(models.items(), disable=None)
    }
    shown = {"the law": ball.Simulator()} | {key: models[key] for key in (name, "rnn", "rnn-blind")}
    prompts = {m: ball.Prompt(ball.fresh(3, seed=seed)[0].repainted(m), 8, 24) for m in ball.COATS}
    film = {
        "films": {
            f"mass {m:g}": {key: ball.answer(shown[key], x)[0] for key in shown}
            for m, x in prompts.items()
        },
        "caption": "One episode, repainted. By the law, a lighter ball moves faster.",
        "alt": "The law and three models dream the same repainted ball.",
    }
    rows = [(key, *(f"{found[x]:.2f}" for x in BALL_COLUMNS)) for key, found in figures.items()]
    note = f"By pixels, on {count} episodes of seed {seed}. The law gives 1, 1, −1 and 64."
    found = {key: as_json(each, count, seed) for key, each in figures.items()}
    return Audit(
        name,
        found,
        (("model", "cold-start r", "speed ratio", "repaint slope", "horizon"), rows, note),
        film,
    )
