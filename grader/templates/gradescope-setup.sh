#!/usr/bin/env bash
# The image's python3 is too old and must stay as it is, so uv finds or fetches a newer one.
set -euo pipefail
cd "$(dirname "$0")"

if ! command -v bwrap >/dev/null || ! python3 -m pip --version >/dev/null; then
    apt-get update && apt-get install -y bubblewrap python3-pip
fi
python3 -m pip install --quiet --target tools uv
# Not a Python under /root, which `nobody` could not read.
PATH=/usr/bin:/bin UV_PYTHON_INSTALL_DIR="$PWD/python" \
    tools/bin/uv venv --seed --link-mode copy --python '>=3.11,<3.14' env
env/bin/pip install --quiet --retries 1 --extra-index-url https://download.pytorch.org/whl/cpu torch==2.13.0
env/bin/pip install --quiet beautifulsoup4 conllu filelock ipykernel jupytext matplotlib pooch psutil pydantic rapidfuzz rich scipy tomlkit tqdm typer

# Students' code runs as `nobody`, which may read Python and the library but not the course.
chmod -R a+rX .
chmod 700 course
