#!/usr/bin/env bash
# The image's python3 is too old and must stay as it is, so uv finds or fetches a newer one.
set -euo pipefail
cd "$(dirname "$0")"

if ! command -v bwrap >/dev/null || ! python3 -m pip --version >/dev/null; then
    apt-get update && apt-get install -y bubblewrap libseccomp2 python3-pip
fi
python3 -m pip install --quiet --target tools uv
# Not a Python under /root, which `nobody` could not read.
PATH=/usr/bin:/bin UV_PYTHON_INSTALL_DIR="$PWD/python" \
    tools/bin/uv venv --seed --link-mode copy --python '>=3.11,<3.15' env
env/bin/pip install --quiet --retries 1 --extra-index-url https://download.pytorch.org/whl/cpu -c requirements.lock torch
env/bin/pip install --quiet -c requirements.lock -r requirements.txt

# Students' code runs as `nobody`, which may read Python and the library but not the course.
chmod -R a+rX .
chmod go-rwx course code/grader/bank.toml

# A broken image should fail now, in front of the instructor.
cd code
setpriv --reuid nobody --regid nogroup --clear-groups ../env/bin/python -B -c 'import torch, grader.lms.gradescope'
