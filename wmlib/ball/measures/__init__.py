"""Testing a model of the ball: what it is asked, how its frames are read, and how they score."""
