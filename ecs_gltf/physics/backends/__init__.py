"""One folder for each engine. Of the core they use only `backend.py`, and pose maths from `solids.py`."""
