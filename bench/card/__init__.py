"""What an answer takes of a real GPU, and how a sweep there compares with `load_inline`."""
