# The programs that @anthropic-ai/sandbox-runtime needs beside bubblewrap.
channels: [conda-forge, nodefaults]
dependencies:
  - ripgrep=15.2.0
  - socat=1.8.1.3
