# The model server that main.ts starts. The CPU build, since a GPU's brings gigabytes of libraries.
channels: [conda-forge, nodefaults]
dependencies:
  - llama.cpp=*=cpu_*
