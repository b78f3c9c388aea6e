"""One file for each kind of design. Each has a `draw` that the engine calls."""
