#!/usr/bin/env bash
# The image's own python3 is too old and must stay as it is, so Python comes from conda-forge.
set -euo pipefail
cd "$(dirname "$0")"

if ! command -v curl >/dev/null || ! command -v bzip2 >/dev/null; then
    apt-get update && apt-get install -y curl bzip2
fi
curl -fsSL https://conda.anaconda.org/conda-forge/linux-64/micromamba-2.3.3-0.tar.bz2 | tar -xj bin/micromamba
bin/micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/env" --file environment.yml
rm -rf mamba

# Students' code runs as `nobody`, which may read Python and the library but not the course.
chmod -R a+rX .
chmod 700 course
