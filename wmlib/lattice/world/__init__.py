"""The true world: the gas and its law, the camera that films it, and scenes to run it on."""
