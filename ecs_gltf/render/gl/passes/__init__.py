"""The passes of a frame, one in each file. `pipeline.py` has their order."""
