# Every service in a container of its own. docs/deployment.md shows how to make the .env file that this needs.
name: toolyard

x-image: &image
  image: toolyard
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *image
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9464/readyz"]
    interval: 5s
    start_period: 2m
  depends_on:
    registry: { condition: service_healthy }

x-settings: &settings
  TOOLYARD_HOST: 0.0.0.0
  TOOLYARD_STATUS_PORT: 9464
  TOOLYARD_NATS_URL: nats://nats:4222
  TOOLYARD_S3_URL: http://minio:9000
  # As secret as the password: in some releases of MinIO the access key alone allows writes (CVE-2026-40344).
  TOOLYARD_S3_ACCESS_KEY: ${S3_ACCESS_KEY:?add a random one to .env, as docs/deployment.md shows}
  TOOLYARD_S3_SECRET_KEY: ${S3_PASSWORD:?}

x-model: &model
  TOOLYARD_LLM_BASE_URL: ${LLM_BASE_URL:-}
  TOOLYARD_LLM_API_KEY: ${LLM_API_KEY:-}
  TOOLYARD_LLM_MODEL: ${LLM_MODEL:-}

services:
  gateway:
    <<: *service
    # The other services use the image that this builds.
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: [serve, gateway]
    environment:
      <<: *settings
      TOOLYARD_NATS_USER: gateway
      TOOLYARD_NATS_PASSWORD: ${NATS_PASSWORD_GATEWAY:?}
      TOOLYARD_REGISTRY_ADDRESS: registry:5009
      TOOLYARD_GATEWAY_TOKEN: ${GATEWAY_TOKEN:?}
      TOOLYARD_AGENT_SERVICE_ADDRESS: agent:5010
      TOOLYARD_AGENT_TOKEN: ${AGENT_TOKEN:?}
      TOOLYARD_GATEWAY_DRAIN_SECONDS: 120
    stop_grace_period: 135s
    ports: ["${PUBLISH_ON:-127.0.0.1}:5004-5008:5004-5008"]

  registry:
    <<: *service
    command: [serve, registry]
    environment:
      <<: *settings
      TOOLYARD_NATS_USER: registry
      TOOLYARD_NATS_PASSWORD: ${NATS_PASSWORD_REGISTRY:?}
      TOOLYARD_REGISTRY_LISTEN: 0.0.0.0:5009
      TOOLYARD_MONGO_URL: mongodb://toolyard:${MONGO_PASSWORD:?}@mongodb:27017/?authSource=admin
      TOOLYARD_ADMIN_KEY: ${ADMIN_KEY:?}
      TOOLYARD_MASTER_KEY: ${MASTER_KEY:?}
      TOOLYARD_GATEWAY_TOKEN: ${GATEWAY_TOKEN:?}
      TOOLYARD_EXECUTION_TOKEN: ${EXECUTION_TOKEN:?}
      TOOLYARD_PROMPT_GENERATION_TOKEN: ${PROMPT_GENERATION_TOKEN:?}
      TOOLYARD_AGENT_TOKEN: ${AGENT_TOKEN:?}
    networks: [default, database]
    depends_on:
      nats: { condition: service_healthy }
      mongodb: { condition: service_healthy }
      minio: { condition: service_healthy }

  execution:
    <<: *service
    command: [serve, execution]
    environment:
      <<: *settings
      TOOLYARD_NATS_USER: execution
      TOOLYARD_NATS_PASSWORD: ${NATS_PASSWORD_EXECUTION:?}
      TOOLYARD_REGISTRY_ADDRESS: registry:5009
      TOOLYARD_EXECUTION_TOKEN: ${EXECUTION_TOKEN:?}
      TOOLYARD_EXECUTOR_DRAIN_SECONDS: 120
    stop_grace_period: 135s
    # Docker's defaults forbid a sandbox its user namespace, its mounts and its own /proc. It needs no capability.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    # Without names, so that each replica has its own.
    volumes: [/var/cache/toolyard/environments, /var/cache/toolyard/builds]

  prompt-generation:
    <<: *service
    command: [serve, prompt-generation]
    environment:
      <<: [*settings, *model]
      TOOLYARD_NATS_USER: prompt-generation
      TOOLYARD_NATS_PASSWORD: ${NATS_PASSWORD_PROMPT_GENERATION:?}
      TOOLYARD_REGISTRY_ADDRESS: registry:5009
      TOOLYARD_PROMPT_GENERATION_TOKEN: ${PROMPT_GENERATION_TOKEN:?}

  agent:
    <<: *service
    command: [serve, agent]
    environment:
      <<: [*settings, *model]
      TOOLYARD_NATS_USER: agent
      TOOLYARD_NATS_PASSWORD: ${NATS_PASSWORD_AGENT:?}
      TOOLYARD_REGISTRY_ADDRESS: registry:5009
      TOOLYARD_AGENT_TOKEN: ${AGENT_TOKEN:?}
      TOOLYARD_AGENT_SERVICE_LISTEN: 0.0.0.0:5010
      TOOLYARD_AGENT_DRAIN_SECONDS: 120
    stop_grace_period: 135s

  nats:
    image: nats:2.12-alpine
    restart: unless-stopped
    command: [--config, /etc/toolyard/nats.conf, --store_dir=/data, --http_port=8222]
    # NATS parses a variable's value, so without the inner quotes it could take a password for a number.
    environment:
      TOOLYARD_NATS_PASSWORD_GATEWAY: '"${NATS_PASSWORD_GATEWAY:?}"'
      TOOLYARD_NATS_PASSWORD_REGISTRY: '"${NATS_PASSWORD_REGISTRY:?}"'
      TOOLYARD_NATS_PASSWORD_EXECUTION: '"${NATS_PASSWORD_EXECUTION:?}"'
      TOOLYARD_NATS_PASSWORD_PROMPT_GENERATION: '"${NATS_PASSWORD_PROMPT_GENERATION:?}"'
      TOOLYARD_NATS_PASSWORD_AGENT: '"${NATS_PASSWORD_AGENT:?}"'
    volumes:
      - nats:/data
      - ./deploy/nats.conf:/etc/toolyard/nats.conf:ro
      - ./deploy/nats-accounts.conf:/etc/toolyard/nats-accounts.conf:ro
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 2m

  mongodb:
    image: mongo:8.0
    restart: unless-stopped
    # The default cache is half of the machine's memory, and the log of a slow query would quote users' code.
    command: [--quiet, --wiredTigerCacheSizeGB=0.5, --slowOpSampleRate=0]
    environment:
      MONGO_INITDB_ROOT_USERNAME: toolyard
      MONGO_INITDB_ROOT_PASSWORD: ${MONGO_PASSWORD:?}
    networks: [database]
    volumes: ["mongodb:/data/db"]
    healthcheck:
      # By name, since the image first runs a server on loopback alone to make the user.
      test: [CMD, mongosh, --quiet, --host, mongodb, --eval, "db.adminCommand('ping')"]
      interval: 10s
      start_period: 2m

  # MinIO publishes no images any more, and Toolyard's runtime has the server.
  minio:
    <<: *image
    entrypoint: [minio]
    command: [server, --quiet, --address=:9000, /data]
    environment:
      MINIO_ROOT_USER: ${S3_ACCESS_KEY:?add a random one to .env, as docs/deployment.md shows}
      MINIO_ROOT_PASSWORD: ${S3_PASSWORD:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/minio/health/cluster"]
      interval: 5s
      start_period: 2m

networks:
  database: { internal: true }

volumes:
  nats:
  mongodb:
  minio:
