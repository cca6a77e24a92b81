# The programs with which deploy.test.ts checks the Compose file and the Helm chart.
channels: [conda-forge, nodefaults]
dependencies:
  - docker-compose=5
  - kubernetes-helm=4
