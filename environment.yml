# Everything that builds snmf, without root. docs/install.md has the commands.
name: snmf
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - cli11
  - coin-or-clp
  - fmt
  - hdf5
  - icu
  - libarchive
  - libexif
  - libjpeg-turbo
  - liblapacke
  - libmatio
  - libpng
  - libtiff
  - libwebp-base
  - nlohmann_json
  - openblas
  - qhull
  - sqlite
  - sqlitecpp
  - xxhash
  - zlib
  - python
  - pip
  - numpy
