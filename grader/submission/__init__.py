"""Opening what a student handed in. Others import `archives`."""
