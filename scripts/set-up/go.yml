# The compiler with which nats-server.js builds NATS. It is removed afterwards.
channels: [conda-forge, nodefaults]
dependencies:
  - go-nocgo=1.26
