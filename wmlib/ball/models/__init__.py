"""The trained models that predict films of the ball, each a pair of networks.

The *vision* network turns a frame into a few numbers, its *latent*, and back. The *dynamics*
network predicts the next latent from earlier ones and an action. The book calls them V and M.
`rnn` and `objects` are the two architectures, and `agents` learns to play on top of either.
"""
