"""HTML for people to read. Others import `feedback`, `report` and `desk.server`."""
