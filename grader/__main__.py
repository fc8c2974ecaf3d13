import sys

# If JupyterLab has installed it, jsonschema imports this to check web addresses, which costs every
# command two seconds. jsonschema works without it, and nothing here has an address to check.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
from grader.commands.cli import main  # noqa: E402

if __name__ == "__main__":
    main()
