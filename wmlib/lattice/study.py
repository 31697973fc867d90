"""One seed of the study: its training set, models, scenes and runs, made on demand."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from wmlib.errors import InputError, expect, unknown
from wmlib.lattice import scenarios
from wmlib.lattice.models import LearnedRule, Mosaic, Recall, World, WorldFromPicture, runner
from wmlib.lattice.models.mosaic import Attribution
from wmlib.lattice.models.runner import Run
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import Filming, Settings

MODELS: dict[str, Callable[["Study"], Any]] = {
    "W": lambda study: World(),
    "W′": lambda study: WorldFromPicture(),
    "V1": lambda study: Recall(study.videos, study.settings.block),
    "V2": lambda study: Mosaic(study.videos, study.settings.block),
    "V3": lambda study: LearnedRule(
        study.training.states, STEPS_PER_FRAME * (study.settings.frames - 1)
    ),
    "V1b": lambda study: Recall(study.videos[:, ::-1], study.settings.block),
    "V2b": lambda study: Mosaic(study.videos[:, ::-1], study.settings.block),
}
SCENES: dict[str, Callable[["Study"], Scene]] = {
    "replay": lambda study: scenarios.replay(study.settings),
    "held_out": lambda study: scenarios.held_out(study.settings),
    "word": lambda study: scenarios.word(study.settings),
    "slit": lambda study: scenarios.slit(study.settings),
    "replay_hole": lambda study: study.scene("replay").with_hole(),
    "held_out_hole": lambda study: study.scene("held_out").with_hole(),
    "reverse": lambda study: study.scene("word").reversed(),
}


def _label(name: str) -> str:
    expect("A model's name", name, str)
    return name.replace("'", "′").replace("’", "′")  # few keyboards have the prime


class Study:
    """`Study(seed=0, videos=200, size=128, frames=30, block=4)`; the defaults are registered."""

    def __init__(self, settings: Filming | None = None, /, **parameters: Any) -> None:
        if settings is not None and not isinstance(settings, Filming):
            raise InputError(f"Name each parameter, as in Study(seed=1) (got {settings!r}).")
        if settings is None or parameters:
            settings = Settings(**(dict(settings or {}) | parameters))
        self.settings: Filming = settings
        self._models: dict[str, Any] = {}
        self._scenes: dict[str, Scene] = {}
        self._runs: dict[tuple[str, str], Run] = {}

    @cached_property
    def training(self) -> Scene:
        return scenarios.training(self.settings)

    @property
    def videos(self) -> Frames:
        """The training videos, (videos, frames, h, w)."""
        return self.training.truth

    def model(self, name: str) -> Any:
        """W, W′, V1, V2, V3, V1b or V2b, fitted to this study's training set."""
        name = _label(name)
        if name not in self._models:
            if name not in MODELS:
                raise unknown("model", name, MODELS | self._models)
            self._models[name] = MODELS[name](self)
        return self._models[name]

    def add(
        self, name: str, model: runner.Model[Any], backward: runner.Model[Any] | None = None
    ) -> None:
        """Put another model beside the registered ones. It changes none of their results.

        `backward` is its twin for the reverse scenario, and takes the name with a "b" added.
        """
        name = _label(name)
        if name in MODELS:
            raise InputError(f"{name} is a registered model: choose another name.")
        self._models |= {name: model, f"{name}b": backward or model}

    def twin(self, name: str) -> str:
        """The name of the model that runs the reverse scenario for `name`."""
        name = _label(name)
        return f"{name}b" if f"{name}b" in MODELS | self._models else name

    def scene(self, name: str) -> Scene:
        """replay, held_out, word, slit, replay_hole, held_out_hole or reverse."""
        if name not in self._scenes:
            if name not in SCENES:
                raise unknown("scenario", name, SCENES)
            self._scenes[name] = SCENES[name](self)
        return self._scenes[name]

    def run(self, model: str, scene: str | Scene) -> Run:
        """A model's run on a scenario, or on a scene of your own. Its frames are read-only."""
        model = _label(model)
        if isinstance(scene, Scene):
            run = runner.run(self.model(model), scene, self.settings.stream(model, scene.name))
            run.frames.flags.writeable = False
            return run
        expect("A scenario's name", scene, str)
        if model not in MODELS:  # an added model may have been changed since its last run
            return self.run(model, self.scene(scene))
        if (model, scene) not in self._runs:
            self._runs[model, scene] = self.run(model, self.scene(scene))
        return self._runs[model, scene]

    @cached_property
    def attribution(self) -> Attribution:
        """Where each block of the mosaic's held-out runs came from."""
        return self.model("V2").attribute(self.run("V2", "held_out"))
