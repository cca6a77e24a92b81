apiVersion: v2
name: toolyard
description: Runs AI agents' code and custom Python tools in sandboxes
version: 0.1.0
appVersion: 0.1.0
# Executors need user namespaces for pods, which are on by default from this version.
kubeVersion: ">=1.33.0-0"
