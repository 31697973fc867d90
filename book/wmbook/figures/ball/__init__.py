"""Figures of the ball study."""
