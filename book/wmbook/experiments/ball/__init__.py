"""The stored sweeps, each named for its question."""
