"""Measurements that several chapters or sweeps share."""
