from wmlib import ball


def prompt(episodes, warm_up, steps):
    """The arguments of `dream`."""
    asked = ball.Prompt(episodes, warm_up, steps)
    return asked.frames, asked.actions
