"""The box, its camera and its episodes."""
