"""Prose and tables as they reach a page."""

from wmlib.figures import fold, table
from wmlib.figures.page import typeset


def test_only_negative_numbers_in_prose_get_a_minus_sign():
    kept = "rnn-1, 1e-3, `x[:, -1]` and $y -1$"
    assert typeset(f"-0.5 [-1, -0.2]; {kept}") == f"−0.5 [−1, −0.2]; {kept}"


def test_a_readers_text_stays_text():
    assert "<b>" not in fold("<b>", table(["<b>"], [["<b>"]], "<b>"))
