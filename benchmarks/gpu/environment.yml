# What `./run gpu-bundle` needs beside the build environment.
name: elsa-gpu-bundle
channels:
  - conda-forge
  - nodefaults
dependencies:
  - patchelf
