"""Readers and writers of glTF extras, the custom properties that artists type.

`relaxed` parses text and `values` reads single values. The other modules each read one subject with them.
They may use `asset/` and the rest of `formats/`; only the handlers among them use `scene/`.
"""
