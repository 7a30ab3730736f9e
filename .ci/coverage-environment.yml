# The tools of `./run coverage`.
name: elsa-coverage
channels:
  - conda-forge
  - nodefaults
dependencies:
  - lcov >=1.16,<3
