import { conversationEventSchema } from "@toolyard/agents";
import {
  addressesEventSchema,
  completedEventSchema,
  executorEventSchema,
  type JobEventName,
  jobMessageSchema,
  outputEventSchema,
  startedEventSchema,
  subjects,
} from "@toolyard/jobs";

export const messages = {
  Job: jobMessageSchema,
  Started: startedEventSchema,
  Output: outputEventSchema,
  Completed: completedEventSchema,
  "Call event": conversationEventSchema,
  Executor: executorEventSchema,
  Addresses: addressesEventSchema,
};

export const linkTo = (name: keyof typeof messages): string => `[${name}](#${name.toLowerCase().replace(" ", "-")})`;

type Row = [subject: string, body: string, use: string];
type Name = Exclude<keyof typeof subjects, "event"> | JobEventName;

const origin = { pool: "<pool>", workspace: "<workspace>", keyId: "<key-id>" };
const job = ["<workspace>", "<job>"] as const;
const NONE = "";

/** What a publisher's account reaches. */
export const publicSubjects = {
  job: [subjects.job(origin), linkTo("Job"), "Queues a job. Send it as a request, to get JetStream's receipt"],
  started: [subjects.event(...job, "started"), linkTo("Started"), "An attempt has begun"],
  output: [subjects.event(...job, "output"), linkTo("Output"), "With `stream_output: true`, up to the output limit"],
  transcript: [
    subjects.event(...job, "transcript"),
    linkTo("Output"),
    "With `store: false`, the transcript as JSON, in pieces",
  ],
  completed: [subjects.event(...job, "completed"), linkTo("Completed"), "The job's result, once"],
  cancel: [subjects.cancel(...job), NONE, "Stops a running job. Cancel a queued one over HTTP or gRPC"],
  conversationEvent: [
    subjects.conversationEvent("<workspace>", "<call>", "<event>"),
    linkTo("Call event"),
    "Something has happened in [an agent's call](agents.md#call-events)",
  ],
} satisfies Partial<Record<Name, Row>>;

/** The type makes a new subject fail the check until it is in one of the two tables. */
export const internalSubjects: Record<Exclude<Name, keyof typeof publicSubjects>, Row> = {
  queuedJob: [subjects.queuedJob(subjects.job(origin)), linkTo("Job"), "A registry passes a publisher's job on"],
  checkedJob: [subjects.checkedJob(origin), linkTo("Job"), "From a service, which has checked the key"],
  acceptedJob: [
    subjects.acceptedJob(subjects.job(origin)),
    linkTo("Job"),
    "Tells containers' holders the order of jobs",
  ],
  claim: [subjects.claim(...job), "Text", "Of the messages that carry one job id, the one that may run"],
  result: [subjects.result(...job), linkTo("Completed"), "Offers a result. The first is repeated as `completed`"],
  running: [subjects.running(...job), NONE, "The job has run long enough for its status to be worth recording"],
  replay: [subjects.replay(...job), NONE, "Asks the job's executor for the `output` events so far"],
  handover: [subjects.handover("<executor>"), linkTo("Job"), "Gives a job to the executor that holds its container"],
  executor: [subjects.executor("<executor>"), linkTo("Executor"), "An executor announces itself"],
  rollCall: [subjects.rollCall, NONE, "Asks every executor to announce itself now"],
  drain: [subjects.drain("<executor>"), "`{draining}`", "Drains an executor, or resumes it"],
  promptDraft: [subjects.promptDraft("<workspace>"), "The draft's id", "Queues the drafting of a prompt"],
  addresses: [subjects.addresses, linkTo("Addresses"), "Tells executors what no network rule may open"],
  addressesWanted: [subjects.addressesWanted, NONE, "Asks every service for its addresses now"],
  changed: [
    subjects.changed("*").replace("*", "<kind>"),
    "`{workspace?, id?, is_deleted?}`",
    "A `key`, `tool` or `container` has changed, so caches drop it",
  ],
};
