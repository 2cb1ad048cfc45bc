"""The modules that call OpenGL. Importing one needs a driver, so `render/context.py` comes first."""
