"""When two runs of a cell agree. Only what a network computed may differ, and only slightly."""

import base64
import io
import math
import re
from decimal import Decimal

import numpy as np
from PIL import Image

PNG = r"data:image/png;base64,([A-Za-z0-9+/=]+)"
PLOT = re.compile(rf'<img src="{PNG}"')  # its pixels vary with the fonts
SHEET = re.compile(PNG)  # a film's do not
SUMMARY = re.compile(r'data-plotted="([^"]*)"')
# The player's own style and script are no result. Another test sees that they are up to date.
INLINED = re.compile(r"<style>\.wm-live .*?</script>")
NUMBER = re.compile(r"([-−+]?\d[\d,]*(?:\.\d+)?(?:e[-+]\d\d?)?)")
TOLERANCE = 0.01


def numbers_agree(stored, fresh):
    """To 1%, or to one unit in the last decimal printed."""
    a, b = (Decimal(text.replace("−", "-").replace(",", "")) for text in (stored, fresh))
    place = min(a.as_tuple().exponent, b.as_tuple().exponent)
    unit = 0 if place == 0 else 1.01 * 10.0**place  # a whole number may be a count
    return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=unit)


def texts_agree(stored, fresh, learned):
    if not learned:
        return stored == fresh
    ours, theirs = NUMBER.split(stored), NUMBER.split(fresh)
    return ours[::2] == theirs[::2] and all(map(numbers_agree, ours[1::2], theirs[1::2]))


def plots_agree(stored, fresh, learned):
    """Each series is judged against its own size: its spread, and a part of its mean."""
    (words, *ours), (other_words, *theirs) = stored.split(";"), fresh.split(";")
    if words != other_words or len(ours) != len(theirs):
        return False
    a, b = (np.array([part.split() for part in parts], float) for parts in (ours, theirs))
    spread, mean = a[:, :1], np.abs(a[:, 1:2])
    allowed = TOLERANCE * (spread + mean / 2) + 1e-6 if learned else 1e-4 * (spread + mean) + 1e-8
    return bool((np.abs(a - b) <= allowed).all())


def films_agree(stored, fresh, learned):
    a, b = (
        np.array(Image.open(io.BytesIO(base64.b64decode(x))).convert("RGB"), int)
        for x in (stored, fresh)
    )
    if a.shape != b.shape or not learned:
        return np.array_equal(a, b)
    rounding = 1 if (a == a[..., :1]).all() else 24  # counts are grey; colours share a palette
    return (np.abs(a - b) > rounding).mean() < 1e-4


def difference(stored, fresh, learned):
    """What differs between two outputs, or None."""
    stored, fresh = INLINED.sub("", stored), INLINED.sub("", fresh)
    stored, fresh = PLOT.sub("<img", stored), PLOT.sub("<img", fresh)
    for name, pattern, agree in (("plot", SUMMARY, plots_agree), ("film", SHEET, films_agree)):
        for ours, theirs in zip(pattern.findall(stored), pattern.findall(fresh), strict=False):
            if ours != theirs and not agree(ours, theirs, learned):
                return f"A {name} differs."
        stored, fresh = pattern.sub(name, stored), pattern.sub(name, fresh)
    return None if texts_agree(stored, fresh, learned) else f"Stored:\n{stored}\nNow:\n{fresh}"
