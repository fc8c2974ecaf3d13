# For staff. After creating and activating it: pip install --no-deps .
name: assignment2-staff
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - beautifulsoup4>=4.12
  - conllu>=6
  - filelock>=3.13
  - ipykernel>=6.29
  - jinja2>=3.1
  - jupyter_server>=2.14
  - jupyterlab>=4.2
  - jupytext>=1.16
  - latex2mathml>=3.77
  - markdown-it-py>=3
  - matplotlib-base>=3.8
  - nbformat>=5.10
  - nbgrader>=0.9.5,<0.10
  - numpy>=1.26
  - pillow>=10.3
  - pooch>=1.8
  - psutil>=6
  - pydantic>=2.7
  - python-dateutil>=2.9
  - python-tzdata
  - pytorch-cpu>=2.7,<=2.13.0
  - pyyaml>=6
  - rapidfuzz>=3
  - requests>=2.32
  - rich>=13
  - scipy>=1.11
  - sqlalchemy>=2
  - tomlkit>=0.13
  - tqdm>=4.66
  - typer>=0.15
  - pip
  - pip:
      - pi-heif>=0.22
      - pypdfium2>=4.30
      - syntok>=1.4.4
      # For the sandbox on a Linux without bubblewrap.
      - landlockpy>=0.2,<0.3; sys_platform == "linux"
      - pyseccomp>=0.1.2; sys_platform == "linux"
