/** Who may do what on the bus, in the terms of nats-server's configuration. */
import type { JobOrigin } from "./job.ts";
import { CLAIMS_STREAM, CONVERSATION_STARTS_STREAM, JOBS_STREAM, PROMPTS_STREAM, RESULTS_STREAM } from "./streams.ts";
import { subjects } from "./subjects.ts";

export const ACCOUNT = "TOOLYARD";
/** The user without limits that `toolyard up` adds. */
export const OPERATOR_USER = "toolyard";

/** Each user has an inbox of its own, so that none can read another's answers. */
export const inboxOf = (user: string): string => `_INBOX_${user}`;

const anyJob = subjects.job({ pool: "*", workspace: "*", keyId: "*" });
const anyQueuedJob = subjects.queuedJob(anyJob);
const anyCancel = subjects.cancel("*", "*");
const anyReplay = subjects.replay("*", "*");
const anyEvent = subjects.event("*", "*", "*");
const anyConversationEvent = subjects.conversationEvent("*", "*", "*");
const anyResult = subjects.result("*", "*");
const reading = (stream: string): string[] => [`$JS.API.STREAM.MSG.GET.${stream}`, `$JS.API.STREAM.INFO.${stream}`];
const consuming = (stream: string): string[] => [
  ...["CREATE", "DURABLE.CREATE", "DELETE", "INFO", "MSG.NEXT"].map((verb) => `$JS.API.CONSUMER.${verb}.${stream}.>`),
  "$JS.ACK.>",
];
/** Answers go to a service, the operator, or another account. */
const answering = [
  ...["gateway", "registry", "prompt-generation", "agent", "execution", OPERATOR_USER].map(
    (user) => `${inboxOf(user)}.>`,
  ),
  "_R_.>",
];
const sendingJobs = {
  publish: [anyQueuedJob, anyCancel, anyResult, subjects.rollCall, ...reading(RESULTS_STREAM)],
  subscribe: [anyEvent, subjects.executor("*")],
};

const rights: Record<string, { publish: string[]; subscribe: string[] }> = {
  // It makes the streams, and gives publishers their receipts. The operator may publish with a plain inbox.
  registry: { publish: ["toolyard.>", "$JS.>", ...answering, "_INBOX.>"], subscribe: ["toolyard.>"] },
  gateway: {
    publish: [
      ...sendingJobs.publish,
      subjects.drain("*"),
      anyReplay,
      `$JS.API.CONSUMER.INFO.${JOBS_STREAM}.*`,
      `$JS.API.CONSUMER.LIST.${JOBS_STREAM}`,
      ...reading(JOBS_STREAM),
    ],
    subscribe: [...sendingJobs.subscribe, subjects.changed("*")],
  },
  "prompt-generation": {
    publish: [...sendingJobs.publish, ...consuming(PROMPTS_STREAM)],
    subscribe: [...sendingJobs.subscribe, anyCancel],
  },
  agent: {
    publish: [...sendingJobs.publish, anyConversationEvent, ...consuming(CONVERSATION_STARTS_STREAM)],
    subscribe: [...sendingJobs.subscribe, subjects.changed("*")],
  },
  execution: {
    publish: [
      ...[anyResult, subjects.claim("*", "*"), subjects.running("*", "*"), subjects.executor("*")],
      ...(["started", "output", "transcript"] as const).map((name) => subjects.event("*", "*", name)),
      ...[JOBS_STREAM, RESULTS_STREAM, CLAIMS_STREAM].flatMap(reading),
      ...consuming(JOBS_STREAM),
      subjects.handover("*"),
      subjects.addressesWanted,
      // It answers a replay, a cancellation or a handover.
      ...answering,
    ],
    subscribe: [
      anyCancel,
      anyReplay,
      subjects.rollCall,
      subjects.drain("*"),
      subjects.changed("*"),
      subjects.acceptedJob(anyJob),
      subjects.handover("*"),
      subjects.addresses,
    ],
  },
};

export const BUS_USERS = Object.keys(rights);

/** Toolyard's own account. */
export function servicesAccount(passwordOf: (user: string) => string): { users: object[] } & Record<string, unknown> {
  return {
    jetstream: "enabled",
    users: Object.entries(rights).map(([user, { publish, subscribe }]) => ({
      user,
      password: passwordOf(user),
      permissions: {
        publish: { allow: [...publish, subjects.addresses] },
        subscribe: { allow: [...subscribe, subjects.addressesWanted, `${inboxOf(user)}.>`] },
      },
    })),
    exports: [{ service: anyJob }, { service: anyCancel }, { stream: anyEvent }, { stream: anyConversationEvent }],
  };
}

/**
 * An account for a service that publishes jobs as one key. Permissions within one account would not do:
 * they leave a message's reply subject unchecked, and so let the server's answer be aimed at any subject.
 */
export function publisherAccount({ workspace, keyId }: Omit<JobOrigin, "pool">, password: string): object {
  const from = (subject: string): object => ({ account: ACCOUNT, subject });
  return {
    users: [{ user: keyId, password }],
    imports: [
      { service: from(subjects.job({ pool: "*", workspace, keyId })) },
      { service: from(subjects.cancel(workspace, "*")) },
      { stream: from(subjects.event(workspace, "*", "*")) },
      { stream: from(subjects.conversationEvent(workspace, "*", "*")) },
    ],
  };
}
