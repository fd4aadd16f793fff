"""Builds one variant of a program for one device, while the user's program runs."""
