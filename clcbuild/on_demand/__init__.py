"""Builds one variant of a program for one device, while the user's program runs."""

#: A compiler's process prints this once it has started. Until then, Python or a `.pth` file may print anything.
READY = b"\0clcbuild is ready\n"
#: How long one that is told to end may take to remove its temporary files.
SECONDS_TO_TIDY = 1
