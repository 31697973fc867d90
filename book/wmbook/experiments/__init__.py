"""Experiments that take too long for a chapter, and the tables that store their results."""
