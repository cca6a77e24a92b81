# The database that egress.test.ts reads from.
channels: [conda-forge, nodefaults]
dependencies:
  - postgresql=17
