"""The gas, its camera and its scenes."""
