"""The reference must list every part of `wmlib reproduce`, and every group of `wmlib bench`."""

from tests.programs import ROOT
from wmbook.bench.groups import GROUPS
from wmbook.experiments.reproduce import all_parts


def unlisted(names, *pages):
    text = "".join((ROOT / "book/reference" / page).read_text("utf-8") for page in pages)
    return [name for name in names if f"`{name}`" not in text]


def test_every_part_is_listed():
    assert unlisted(all_parts(), "api.md", "ball.md") == []


def test_every_benchmark_group_is_listed():
    assert unlisted(GROUPS, "commands.md") == []


def test_all_the_parts_are_estimated_at_under_five_hours():
    assert sum(part.minutes for part in all_parts().values()) < 5 * 60
