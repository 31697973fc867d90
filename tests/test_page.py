"""Prose and tables as they reach a page."""

import matplotlib
import pytest

from wmlib.figures import claims, figure, fold, show, table
from wmlib.figures.page import REGRESSION, typeset
from wmlib.figures.plots import legend_above


def test_only_negative_numbers_in_prose_get_a_minus_sign():
    kept = "rnn-1, 1e-3, `x[:, -1]` and $y -1$"
    assert typeset(f"-0.5 [-1, -0.2]; {kept}") == f"−0.5 [−1, −0.2]; {kept}"


def test_a_readers_text_stays_text():
    assert "<b>" not in fold("<b>", table(["<b>"], [["<b>"]], "<b>"))


def test_a_failed_claim_is_a_notice_and_a_misspelt_name_is_an_error(monkeypatch, capsys):
    monkeypatch.delenv(REGRESSION)
    scores = {"rnn": 0.2}
    with claims():
        assert scores["rnn"] > 0.5
    assert "Markdown" in capsys.readouterr().out
    with pytest.raises(NameError), claims():
        assert socres["rnn"] > 0.5  # noqa: F821
    with pytest.raises(KeyError), claims():
        assert scores["rmn"] > 0.5
    with pytest.raises(AttributeError), claims():
        assert scores["rnn"].vaule > 0.5


def test_a_plot_has_the_books_style_and_leaves_matplotlibs_settings_alone():
    def plot():
        fig, axes = figure()
        axes.plot([0, 1], label="a line")
        axes.set(title="a title", xlabel="x")
        legend_above(fig)
        return show(fig, "A caption.", "A line.")

    usual = plot()
    with matplotlib.rc_context({"lines.linewidth": 9, "font.size": 30}):
        theirs = dict(matplotlib.rcParams)
        assert plot() == usual
        assert dict(matplotlib.rcParams) == theirs
