"""Instruments, bars and their repairs."""
