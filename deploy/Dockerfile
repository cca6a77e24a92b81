# One image for every service. Build it from the repository's root: docker build -f deploy/Dockerfile -t toolyard .
FROM debian:bookworm-slim AS base
# Jobs see this system's /usr, so a program or font that they need is added here.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates curl fonts-dejavu-core media-types netbase tini \
  && rm -rf /var/lib/apt/lists/*
ENV TOOLYARD_RUNTIME=/opt/runtime TOOLYARD_CACHE=/var/cache/toolyard PATH=/opt/runtime/bin:$PATH
ENV TOOLYARD_CONSOLE_FOLDER=/var/cache/toolyard/console
WORKDIR /app

FROM base AS build
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
COPY environment.yml ./
RUN micromamba env create --yes --quiet --root-prefix /tmp/mamba --prefix "$TOOLYARD_RUNTIME" --file environment.yml
COPY . .
RUN npm ci && npm exec --no --workspace apps/console -- vite build --outDir "$TOOLYARD_CONSOLE_FOLDER"
RUN npm ci --omit=dev && node scripts/prepare-cache.ts && chmod -R a+rX /app

FROM base
COPY --from=build /opt/runtime /opt/runtime
COPY --from=build /var/cache/toolyard /var/cache/toolyard
COPY --from=build /app /app
# An executor writes only to /tmp and to these two cache folders. /data is for MinIO.
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home toolyard \
  && install -d -o toolyard -g toolyard "$TOOLYARD_CACHE/environments" "$TOOLYARD_CACHE/builds" /data
USER 10001:10001
ENTRYPOINT ["tini", "--", "node", "/app/apps/cli/src/main.ts"]
CMD ["--help"]
