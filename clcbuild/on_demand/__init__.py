"""Builds one variant of a program for one device, while the user's program runs."""

#: A compiler's process prints this once it has started. Until then, Python or a `.pth` file may print anything.
READY = b"\0clcbuild is ready\n"
