"""`ModelAsset` and its parts: read-only data that says nothing of the format it came from."""
