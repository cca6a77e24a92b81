# The programs that Toolyard runs on. scripts/set-up/runtime.js installs them, anew whenever this file changes.
channels: [conda-forge, nodefaults]
dependencies:
  - nodejs=24.16
  - mongodb=8.0
  - minio-server=2025.01
  - bubblewrap=0.11
  - libseccomp=2.6
  - python=3.13
  - uv=0.12
  - curl=8
