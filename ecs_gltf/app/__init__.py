"""The command line, the viewer and the demo. They may use any layer, and only `__main__` uses them."""
