import { ensureStreams, RESULTS_STREAM, streamSettings } from "@toolyard/jobs";
import { formatBytes, parseSettings } from "@toolyard/settings";
import { fieldTable } from "./fields.ts";
import { code, table } from "./markdown.ts";
import { internalSubjects, messages, publicSubjects } from "./subjects.ts";

type Manager = Parameters<typeof ensureStreams>[0];
type Stream = Parameters<Manager["streams"]["add"]>[0];

const NANOS_IN_HOUR = 3600e9;
const SERVICES_OWN_FIELDS = ["build", "inspect", "trial"];

export async function eventsPage(): Promise<string[]> {
  const subjectTable = (rows: Record<string, [string, string, string]>): string =>
    table(
      ["Subject", "Body", "Use"],
      Object.values(rows).map(([subject, body, use]) => [code(subject), body, use]),
    );
  return [
    "# Events",
    "This is everything that travels on NATS. [Jobs](jobs.md#nats) shows how to connect, and\n" +
      "[Architecture](architecture.md#a-jobs-way) how the messages fit together.",
    "## Subjects",
    "A publisher's account reaches these, in its own workspace:",
    subjectTable(publicSubjects),
    "Only Toolyard's services use these:",
    subjectTable(internalSubjects),
    "## Streams",
    "The registry makes them. Whatever is sent on another subject is not stored, so only those who listen get it. The\n" +
      "figures follow from [the registry's default settings](settings.md#registry).",
    table(["Stream", "Subjects", "Keeps a message", "Holds at most", "When full"], (await streams()).map(streamRow)),
    "## Messages",
    "They are JSON. `?` marks a field that may be absent.",
    ...Object.entries(messages).flatMap(([name, schema]) => [
      `### ${name}`,
      name === "Job" ? fieldTable(schema, "input", SERVICES_OWN_FIELDS) : fieldTable(schema, "output"),
    ]),
  ];
}

/** What a registry asks of a server that has no streams yet. */
async function streams(): Promise<Stream[]> {
  const asked: Stream[] = [];
  const recorder = { streams: { names: () => [], add: (stream: Stream) => asked.push(stream) } };
  await ensureStreams(recorder as unknown as Manager, parseSettings(streamSettings, {}));
  return asked;
}

function lifetimeOf({ name, max_age }: Stream): string {
  if (name === RESULTS_STREAM) return "Until it is recorded, and then for up to 24 hours";
  return max_age ? `For ${max_age / NANOS_IN_HOUR} hours` : "Until it is acknowledged";
}

function streamRow(stream: Stream): string[] {
  const count = (n: number): string => n.toLocaleString("en");
  const bounds = [
    stream.max_msgs && `${count(stream.max_msgs)} messages`,
    stream.max_msgs_per_subject && `${count(stream.max_msgs_per_subject)} for each subject`,
    stream.max_bytes && formatBytes(stream.max_bytes),
  ].filter(Boolean);
  const whenFull = stream.discard === "new" ? "Refuses the new" : "Drops the oldest";
  return [
    code(stream.name),
    (stream.subjects ?? []).map(code).join(", "),
    lifetimeOf(stream),
    bounds.join(", ") || "No limit",
    bounds.length > 0 ? whenFull : "",
  ];
}
