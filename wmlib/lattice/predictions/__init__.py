"""The twelve registered predictions, and how they are judged."""
