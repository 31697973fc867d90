"""Figures of the lattice study."""
