"""The Python side of warpmark-python-worker."""
