# RTK, whose FDK `./run bench` measures. It is large and the tests do not need it, so it lives apart from the peers.
name: elsa-rtk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.12,<3.13
  - pip
  - pip:
      - itk-rtk>=2.6,<3
