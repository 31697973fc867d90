"""The gas's speed of sound, measured from a standing wave. See the chapter "The world"."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.optimize import curve_fit

from wmlib.arrays import Floats
from wmlib.lattice.world.arrays import as_generator
from wmlib.lattice.world.camera import STEPS_PER_FRAME, film
from wmlib.lattice.world.scene import fill
from wmlib.parameters import validated

WAVELENGTH = 256
FRAMES = 400
Density = Annotated[float, Field(ge=0.01, le=0.99)]  # beyond these, the grain drowns the ripple


@validated
def sound_speed(density: Density, rng: np.random.Generator | int) -> float:
    """Sites per micro-step, from how fast a gentle ripple on `density` per bit oscillates."""
    wavenumber = 2 * np.pi / WAVELENGTH
    ripple = np.cos(wavenumber * np.arange(WAVELENGTH))
    profile = density + 0.2 * min(density, 1 - density) * ripple
    state = fill(np.tile(profile, (WAVELENGTH, 1)), as_generator(rng))
    height = film(state, FRAMES).sum(axis=1) @ ripple.reshape(-1, 4).mean(axis=1)
    times = STEPS_PER_FRAME * np.arange(FRAMES)

    def wave(time: Floats, speed: float, damping: float, size: float, phase: float) -> Floats:
        return size * np.exp(-damping * time) * np.cos(wavenumber * speed * time + phase)

    # The first zero comes a quarter of a period in, which gives a start that assumes no answer.
    guess = WAVELENGTH / (4 * times[np.argmax(height < 0)])
    return float(curve_fit(wave, times, height / height[0], (guess, 0, 1, 0))[0][0])
