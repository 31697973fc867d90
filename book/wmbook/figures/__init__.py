"""Each study's own films, plots and widgets."""
