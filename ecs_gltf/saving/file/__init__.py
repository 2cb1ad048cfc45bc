"""The saved game: a JSON file that names prefabs, and holds what differs from them."""
