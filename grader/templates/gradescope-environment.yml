channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - bubblewrap
  - conllu>=6
  - filelock>=3.13
  - ipykernel>=6.29
  - jupytext>=1.16
  - numpy>=1.26
  - pooch>=1.8
  - psutil>=6
  - pydantic>=2.7
  - pytorch-cpu>=2.7
  - rapidfuzz>=3
  - scipy>=1.11
  - tomlkit>=0.13
  - tqdm>=4.66
