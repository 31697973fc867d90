"""The registered predictions, their scoreboard, and the stored sweeps."""
