"""The stored tables must be what today's code gives."""

import pytest

from wmbook.experiments.reproduce import all_parts
from wmbook.experiments.sweeps import Sweep

SWEEPS = {name: part for name, part in all_parts().items() if isinstance(part, Sweep)}
# Cheap rows to compute again. The other tables need training, so only their configs are compared.
SAMPLE = {
    "lattice_replication": [0, 57],
    "lattice_videos": [1],
    "lattice_blocks": [-1],
    "lattice_table": [3, 70],
}


def flat(record, prefix=""):
    if not isinstance(record, dict):
        return {prefix: float(record)}
    return {
        k: v for key, value in record.items() for k, v in flat(value, f"{prefix}/{key}").items()
    }


@pytest.mark.parametrize("name", SWEEPS)
def test_a_stored_table_is_not_stale(name):
    sweep, remedy = SWEEPS[name], f"run `wmlib reproduce {name}`"
    rows = sweep.stored()
    assert [row.config for row in rows] == list(sweep.configs), remedy
    for row in (rows[index] for index in SAMPLE.get(name, [])):
        assert flat(sweep.measure(**row.config)) == pytest.approx(flat(row.result), 1e-6, 1e-9), (
            remedy
        )
