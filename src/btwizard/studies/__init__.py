"""Repeatable experiments with the learning signals."""
