"""What the audit asks a model of the gas, and how it scores the answers."""
