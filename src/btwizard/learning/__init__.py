"""What the learning signals share."""
