"""The long experiments on the ball, whose results are stored, and what its chapters share."""
