"""The glTF 2.0 reader. It refuses what it cannot read, and leaves judging values to validation."""
