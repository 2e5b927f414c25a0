"""What spend was, and whether a change lowered it."""
