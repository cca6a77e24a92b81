import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "@nats-io/transport-node";
import { freePort, isListening } from "@toolyard/cli";
import { JOBS_STREAM } from "@toolyard/jobs";
import { parseSettings } from "@toolyard/settings";
import { statusSettings } from "@toolyard/telemetry";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { services } from "../../apps/cli/src/services.ts";
import { logSettings } from "../../apps/cli/src/settings.ts";
import { ROOT, setUp } from "../../scripts/set-up/launch.js";
import { spawnToolyard, TOOLYARD, temporaryFolder, until } from "../support/index.ts";
import { helm, passwordOf, podOf, renderChart, renderCompose } from "./deploy-renderings.ts";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const matches = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, ...groups]) => groups);
const passwords = (names: string[]) => Object.fromEntries(names.map((name) => [name, passwordOf(name)]));

// The passwords and the example come from the manual, so that it is tested too.
const manual = read("docs/deployment.md");
const DOT_ENV = passwords(manual.match(/for name in ([^$]+)do /)[1].match(/\w+/g));
const SECRET = {
  ...passwords(manual.match(/(?<=^\|.*`)TOOLYARD_(?!OTHER)\w+/gm)),
  TOOLYARD_MONGO_URL: `mongodb://toolyard:${passwordOf("MONGO")}@mongodb`,
};
const EXAMPLE = parse(manual.match(/```yaml\n([^`]+)```/)[1]);
const IMAGE_VARIABLES = Object.fromEntries(matches(read("deploy/Dockerfile"), /(TOOLYARD_\w+)=(\S+)/g));

/** Holds what is true of any deployment, given each container's service, variables and grace period. */
async function expectSound(containers: { service: string; environment: object; graceSeconds: number }[]) {
  expect(new Set(containers.map(({ service }) => service))).toEqual(new Set(Object.keys(services)));
  const registry = containers.find(({ service }) => service === "registry").environment;
  for (const { service, environment, graceSeconds } of containers) {
    const shape = { ...logSettings, ...statusSettings, ...(await services[service]()).settings };
    // Parsing reads these files, which only a pod has. Another test checks that they are mounted.
    const files = Object.keys(environment).filter((name) => name.endsWith("_FILE"));
    const standIns = Object.fromEntries(files.map((name) => [name, import.meta.filename]));
    const settings = parseSettings(shape, { ...IMAGE_VARIABLES, ...environment, ...standIns });
    expect(
      Object.keys(environment).filter((name) => !(name in shape)),
      `what ${service} does not read`,
    ).toEqual([]);
    expect(settings).toMatchObject({ TOOLYARD_NATS_USER: service, TOOLYARD_HOST: "0.0.0.0" });
    const drain =
      settings.TOOLYARD_EXECUTOR_DRAIN_SECONDS ??
      settings.TOOLYARD_GATEWAY_DRAIN_SECONDS ??
      settings.TOOLYARD_AGENT_DRAIN_SECONDS ??
      0;
    expect(graceSeconds).toBeGreaterThanOrEqual(drain + 15);
    if (service === "registry") continue;

    const token = `TOOLYARD_${service.toUpperCase().replace("-", "_")}_TOKEN`;
    const isCredential = (name: string) => /_(KEY|TOKEN|PASSWORD|MONGO_URL)$/.test(name);
    const sharedWithRegistry = Object.keys(registry).filter(
      (name) => isCredential(name) && Object.values(environment).includes(registry[name]),
    );
    const toCallAgents = service === "gateway" ? ["TOOLYARD_AGENT_TOKEN"] : [];
    expect(sharedWithRegistry.sort()).toEqual(
      [token, ...toCallAgents, "TOOLYARD_S3_ACCESS_KEY", "TOOLYARD_S3_SECRET_KEY"].sort(),
    );
    expect(environment[token]).toBe(registry[token]);
    expect(environment.TOOLYARD_REGISTRY_TLS).toBe(registry.TOOLYARD_REGISTRY_TLS);
  }
}

test("deploy/nats-accounts.conf is what `toolyard nats-config` prints", async () => {
  const run = await spawnToolyard([...TOOLYARD, "nats-config"]);
  expect(await run.exited).toBe(0);
  expect(read("deploy/nats-accounts.conf")).toBe(run.stdout());
});

describe("Compose", async () => {
  const { services: containers } = await renderCompose(DOT_ENV);

  test("each service gets settings that it accepts, only its own credentials, and time to drain", async () => {
    const seconds = (text: string) => 60 * Number(/(\d+)m/.exec(text)?.[1] ?? 0) + Number(/(\d+)s/.exec(text)[1]);
    await expectSound(
      Object.values(containers)
        .filter(({ command }) => command[0] === "serve")
        .map(({ command, environment, stop_grace_period }) => ({
          service: command[1],
          environment,
          graceSeconds: seconds(stop_grace_period),
        })),
    );
  });

  test("NATS starts on its configuration, and lets each service in", async () => {
    await using data = await temporaryFolder();
    const port = await freePort();
    const args = ["--config=deploy/nats.conf", `--store_dir=${data.path}`, "--addr=127.0.0.1", `--port=${port}`];
    const program = (await setUp()).TOOLYARD_NATS_SERVER;
    await using _nats = await spawnToolyard([program, ...args], containers.nats.environment);
    await until(() => isListening(port));
    const servers = `127.0.0.1:${port}`;
    for (const service of Object.keys(services)) {
      const { TOOLYARD_NATS_USER: user, TOOLYARD_NATS_PASSWORD: pass } = containers[service].environment;
      await (await connect({ servers, user, pass })).close();
    }
    await expect(connect({ servers })).rejects.toThrow(/authorization/i);
  });

  test("MinIO's access key comes from .env", () => {
    expect(containers.minio.environment.MINIO_ROOT_USER).toBe(passwordOf("S3_ACCESS_KEY"));
    expect(containers.gateway.environment.TOOLYARD_S3_ACCESS_KEY).toBe(passwordOf("S3_ACCESS_KEY"));
  });

  test("no password has a default", async () => {
    for (const name of Object.keys(DOT_ENV)) {
      await expect(renderCompose({ ...DOT_ENV, [name]: "" })).rejects.toThrow(`${name} is missing`);
    }
  });

  test("only the gateway has ports, on loopback, and only the registry reaches MongoDB", () => {
    const where = (holds) => Object.keys(containers).filter((name) => holds(containers[name]));
    expect(where(({ ports }) => ports)).toEqual(["gateway"]);
    expect(new Set(containers.gateway.ports.map((port) => port.host_ip))).toEqual(new Set(["127.0.0.1"]));
    expect(where(({ networks }) => Object.keys(networks).some((name) => name in containers.mongodb.networks))).toEqual([
      "mongodb",
      "registry",
    ]);
    expect(where(({ security_opt }) => String(security_opt).includes("unconfined"))).toEqual(["execution"]);
  });

  test("executors share nothing that would stop --scale", () => {
    expect(containers.execution).not.toHaveProperty("container_name");
    expect(containers.execution.volumes.filter((volume) => volume.source)).toEqual([]);
  });
});

describe.for([
  ["default values", {}],
  ["the manual's example", EXAMPLE],
])("the chart with %s", async ([, values]) => {
  const chart = await renderChart(values);
  const pods = chart.all("Deployment").map((deployment) => podOf(deployment, SECRET));

  test("passes helm lint", async () => {
    expect(await helm(["lint", "--strict"], values)).toContain("0 chart(s) failed");
  });

  test("gives each service settings that it accepts, only its own credentials, and time to drain", async () => {
    await expectSound(pods.map((each) => ({ ...each, graceSeconds: each.pod.terminationGracePeriodSeconds })));
  });

  test("probes the status port, mounts the files that it names, and relaxes only executors", () => {
    for (const { pod, container, environment, service } of pods) {
      const probed = container.ports.find(({ name }) => name === container.readinessProbe.httpGet.port);
      expect(String(probed.containerPort)).toBe(environment.TOOLYARD_STATUS_PORT);
      for (const name of Object.keys(environment).filter((name) => name.endsWith("_FILE"))) {
        expect(container.volumeMounts.some(({ mountPath }) => environment[name].startsWith(mountPath))).toBe(true);
      }
      expect(pod.securityContext.runAsNonRoot).toBe(true);
      expect(container.securityContext.capabilities).toEqual({ drop: ["ALL"] });
      expect(/Unconfined|Unmasked/.test(JSON.stringify(pod))).toBe(service === "execution");
    }
  });

  test("gives every Deployment a disruption budget", () => {
    const selectors = (kind: string) => chart.all(kind).map(({ spec }) => spec.selector);
    expect(selectors("PodDisruptionBudget")).toEqual(selectors("Deployment"));
  });
});

test("a gateway with a certificate serves gRPC with it", async () => {
  const chart = await renderChart({ gateway: { tlsSecret: "gateway-tls" } });
  expect(podOf(chart.one("Deployment", "gateway"), SECRET).environment.TOOLYARD_GRPC_TLS).toBe("true");
});

describe("the chart's pools", () => {
  test("each has its own limits, and scales on its own consumer", async () => {
    const chart = await renderChart(EXAMPLE);
    const large = chart.one("Deployment", "pool-large");
    expect(podOf(large, SECRET).environment).toMatchObject({
      TOOLYARD_POOL: "large",
      TOOLYARD_POOL_WORKSPACES: "research",
      TOOLYARD_JOB_MEMORY_BYTES: "17179869184",
      TOOLYARD_EXECUTOR_DRAIN_SECONDS: "600",
      TOOLYARD_REGISTRY_TLS: "true",
    });
    const other = podOf(chart.one("Deployment", "pool-default"), SECRET).environment;
    expect(other).not.toHaveProperty("TOOLYARD_JOB_MEMORY_BYTES");
    // An upgrade would otherwise undo KEDA's scaling.
    expect(large.spec).not.toHaveProperty("replicas");
    expect(chart.one("ScaledObject", "pool-large").spec).toMatchObject({
      scaleTargetRef: { name: large.metadata.name },
      minReplicaCount: 2,
      triggers: [{ metadata: { account: "TOOLYARD", stream: JOBS_STREAM, consumer: "pool-large" } }],
    });
  });

  test("without KEDA they keep their least size", async () => {
    const chart = await renderChart({ pools: { default: null, small: { minReplicas: 3 } } });
    expect(chart.all("ScaledObject")).toEqual([]);
    expect(chart.one("Deployment", "pool-default")).toBeUndefined();
    expect(chart.one("Deployment", "pool-small").spec.replicas).toBe(3);
  });
});

test.for([
  [{ image: "" }, "Set `image`"],
  [{ pools: { default: { minReplicas: 0 } } }, "a pool with no executor refuses jobs"],
  [{ pools: { Big_Jobs: {} } }, "lower-case letters"],
  [{ pools: { large: { workspace: ["research"] } } }, "unknown value"],
  [{ settings: { TOOLYARD_MASTER_KEY: "for-every-pod" } }, "belongs in the Secret"],
  [{ settings: { TOOLYARD_EXECUTOR_DRAIN_SECONDS: 900 } }, "the chart sets it"],
])("the chart refuses %j", async ([values, reason]) => {
  await expect(renderChart(values)).rejects.toThrow(reason);
});
