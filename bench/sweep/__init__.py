"""How fast a sweep stores replies, and in how much memory."""
