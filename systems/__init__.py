"""The built-in esper processors, and the order in which a frame runs them."""
