name: assignment2
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - conllu>=6
  - ipykernel>=6.29
  - jupyterlab>=4.2
  - matplotlib-base>=3.8
  - numpy>=1.26
  - pooch>=1.8
  - psutil>=5.9
  - pytorch-cpu>=2.7,<=2.13.0
  - rapidfuzz>=3
  - rich>=13
  - scipy>=1.11
  - tqdm>=4.66
  - transformers>=4.45
  - typer>=0.15
  - pip
  - pip:
      - syntok>=1.4.4
