"""The simulated world: a ball and a paddle in a box, the frames that show it, and its episodes."""
