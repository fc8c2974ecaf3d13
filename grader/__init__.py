"""Releasing, grading and exporting the assignment. For staff only: it ships with the solutions."""

import sys

# If JupyterLab has installed it, jsonschema imports this to check web addresses, which costs every
# command two seconds. jsonschema works without it, and nothing here has an address to check.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
