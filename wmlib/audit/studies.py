"""The two audits. The studies are imported only when one is run."""

import os
from typing import Any

from tqdm import tqdm

from wmlib.audit import foreign
from wmlib.audit.results import Audit, BallAudit, LatticeAudit
from wmlib.errors import InputError

AUDITED = "your model"  # its own name might be one of the book's
BALL_MODELS = ("rnn", "rnn-blind", "objects")


def _resolve(model: Any) -> tuple[Any, str]:
    kind = foreign.load(os.fspath(model)) if isinstance(model, str | os.PathLike) else model
    return kind, str(getattr(kind, "__name__", AUDITED))


def audit_lattice(model: Any, seed: int = 0) -> Audit:
    """Test a class with `fit(videos)` and `predict(history, rng)`, or the one at "FILE.py:NAME".

    Two are made: one is fitted to the training videos, and one to those videos played backward.
    Python's, NumPy's and torch's global generators are seeded along the way.
    """
    from wmlib.audit.adapters import LatticeAdapter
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
    return LatticeAudit(
        name, AUDITED, study, theirs, {other: card(study, other) for other in names}
    )


def audit_ball(model: Any, seed: int = 0, episodes: int = 200) -> Audit:
    """Test a class with `dream(frames, actions, temperature, seed)`, or one at "FILE.py:NAME"."""
    from wmlib import ball
    from wmlib.audit.adapters import BallAdapter

    settings = ball.Settings.parse({"seed": seed, "episodes": episodes})
    kind, name = _resolve(model)
    adapter = BallAdapter(kind, settings.seed)
    book = {key: ball.load(key) for key in BALL_MODELS}
    try:
        theirs = ball.causal_tests(adapter, settings.episodes, settings.seed)
    except InputError as error:
        raise InputError(f"{adapter.where}: {error}") from error
    figures = {
        key: ball.causal_tests(m, settings.episodes, settings.seed)
        for key, m in tqdm(book.items(), "the book's models", disable=None)
    }
    name = f"{name} (yours)" if name in book else name
    return BallAudit(name, settings, {name: adapter, **book}, {name: theirs, **figures})
