import re

import pytest

from wmbook.figures.lattice import live


def wrong_bits(box):
    return int(re.search(r"return: ([\d,]+)", box.children[-1].value)[1].replace(",", ""))


def test_a_typed_word_returns_until_one_bit_is_flipped(small):
    box = live.word_controls(small)
    word, _, flip, screen = box.children
    before = screen.value
    word.value = "gas"
    assert screen.value != before
    assert wrong_bits(box) == 0
    flip.value = True
    assert wrong_bits(box) > 1000


def test_a_word_that_cannot_be_set_is_explained_as_text(small):
    word, *_, screen = live.word_controls(small).children
    word.value = "<b>"
    assert "letters from A to Z" in screen.value
    assert "<b>" not in screen.value


@pytest.mark.parametrize("make", [live.hole_controls, live.slit_controls])
def test_every_slider_redraws_at_both_ends(small, make):
    *sliders, screen = make(small).children
    for slider in sliders:
        seen = set()
        for value in (slider.min, slider.max // 3, slider.max):
            slider.value = value
            assert screen.value.count("<img") == 4
            seen.add(screen.value)
        assert len(seen) > 1


def test_the_hole_is_where_it_was_put(small):
    frames, _ = live.hole(small, row=20, column=90, radius=10, frame=10)
    assert all(frame[5, 22] == 0 < frame[22:, :8].sum() for frame in frames.values())
