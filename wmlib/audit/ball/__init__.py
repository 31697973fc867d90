"""What the audit asks a model of the ball, and how it scores the answers."""
