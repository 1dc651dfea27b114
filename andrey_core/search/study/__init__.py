"""What every search does first and last."""
