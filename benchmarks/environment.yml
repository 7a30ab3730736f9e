# The peers that `./run bench` measures. They live apart from the build: PyTorch swaps the OpenMP runtime.
name: elsa-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.12,<3.13
  - pytorch-cpu >=2.5,<3
  - astra-toolbox >=2.2,<3
  - h5py >=3.10,<4
  - tifffile >=2024
  - numpy >=1.26,<3
