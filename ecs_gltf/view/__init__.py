"""What game code says about input and the picture. None of it needs a window or OpenGL."""
