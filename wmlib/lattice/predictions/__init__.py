"""Twelve predictions about models of the gas, written down in advance, and how they are judged."""
