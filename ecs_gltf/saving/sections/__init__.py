"""What each feature puts in a saved game and in a checksum."""
