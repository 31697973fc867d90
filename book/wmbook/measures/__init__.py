"""Measurements that only the book needs, and that several of its chapters or sweeps share."""
