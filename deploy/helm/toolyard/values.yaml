# An image built from deploy/Dockerfile, such as registry.example.com/toolyard:0.1.0. Required.
image: ""
imagePullSecrets: []

# The Secret with every password and key; docs/deployment.md lists them. Each pod gets only its own.
secretName: toolyard

nats:
  # Separated by commas; tls:// for TLS.
  url: nats://nats:4222
  # Copies of each stream: 3 on a cluster.
  replicas: 1

s3:
  url: http://minio:9000
  bucket: toolyard
  region: us-east-1

keda:
  # The host:port of NATS's monitoring, as KEDA reaches it. Without it, each pool stays at its minReplicas.
  natsMonitoringEndpoint: ""
  useHttps: false

# A Secret whose ca.crt every service trusts.
caSecret: ""

# Environment variables for every service. Each service and pool also takes `settings` of its own, which win,
# and nodeSelector, tolerations, affinity, runtimeClassName, podAnnotations and tlsSecret (of type kubernetes.io/tls).
# The registry, the agent service and the gateway serve gRPC with TLS when they have a tlsSecret.
settings: {}

gateway:
  replicas: 2
  drainSeconds: 120
  serviceType: ClusterIP
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }

registry:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

agent:
  replicas: 2
  drainSeconds: 120
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }

promptGeneration:
  replicas: 1
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 512Mi }

# What a pool has unless it says otherwise.
poolDefaults:
  # At least 1, since a pool with no executor refuses jobs.
  minReplicas: 2
  maxReplicas: 10
  # KEDA aims at this many queued and running jobs for each executor.
  jobsPerExecutor: 8
  # Jobs that are still running after this long go back to the queue.
  drainSeconds: 120
  # The workspaces that may use the pool; all, if empty.
  workspaces: []
  resources:
    requests: { cpu: 2, memory: 8Gi }
    limits: { memory: 8Gi }

pools:
  default: {}
