"""From a student's files to their notebooks. Others import `archives` and `copies`."""
