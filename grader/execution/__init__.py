"""Running submissions under limits. Others import `runner`, `queue` and `results`."""
