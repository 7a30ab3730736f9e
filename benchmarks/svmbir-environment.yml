# svmbir, which `./run bench restoration` measures. The tests do not need it, so it lives apart from the peers.
name: elsa-svmbir
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.12,<3.13
  - pip
  - pip:
      - svmbir>=0.4,<1
