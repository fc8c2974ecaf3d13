"""HTML for people to read. Others import `feedback` and `report`."""
