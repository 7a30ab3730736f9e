# The linters of `./run lint`. They live apart from the build: clang brings its own OpenMP runtime.
name: elsa-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools >=22,<23
  - clang >=22,<23
  - llvm-openmp
  - python >=3.12,<3.14
  - ruff >=0.8,<1
  - mypy >=1.13,<3
  - numpy >=1.26,<3
  - shellcheck >=0.10,<1
