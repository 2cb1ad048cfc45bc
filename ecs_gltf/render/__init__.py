"""Drawing. All but `gl/` and `context.py` is arithmetic that needs no OpenGL."""
