"""Has a model trained on pictures learned the world? The library behind the book."""
