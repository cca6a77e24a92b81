import { type Bus, type OutputEvent, SCHEMA_VERSION, type StartedEvent, subjects } from "@toolyard/jobs";

/** Waking the bus would slow a short job down, so its events leave together with its result. */
const GATHER_MS = 10;
/** Even if JSON escapes every character, this fits a NATS message. */
const MAX_EVENT_LENGTH = 64 * 1024;

/** Publishes `started`, then output as it is written. */
export class ProgressEvents implements Disposable {
  readonly #bus: Bus;
  readonly #workspace: string;
  readonly #heading: StartedEvent;
  readonly #isForService: boolean;
  /** The transcript bounds these, since it passes on only output within the limit. */
  readonly #sent: OutputEvent[] = [];
  #replays: { unsubscribe(): void } | undefined;
  #hasStarted = false;
  #unsent = "";
  #timer: NodeJS.Timeout | undefined = setTimeout(() => this.#outlast(), GATHER_MS);

  constructor(
    bus: Bus,
    { workspace, isChecked }: { workspace: string; isChecked: boolean },
    id: string,
    attempt: number,
  ) {
    this.#isForService = isChecked;
    this.#bus = bus;
    this.#workspace = workspace;
    this.#heading = { v: SCHEMA_VERSION, id, attempt };
  }

  addOutput(text: string): void {
    this.#unsent += text;
    this.#timer ??= setTimeout(() => this.#flush(), GATHER_MS);
  }

  #outlast(): void {
    this.#bus.publish(subjects.running(this.#workspace, this.#heading.id));
    this.#replays = this.#bus.connection.subscribe(subjects.replay(this.#workspace, this.#heading.id), {
      callback: (error, request) => {
        if (!error) for (const event of this.#sent) request.respond(JSON.stringify(event));
      },
    });
    this.#flush();
  }

  #flush(): void {
    const { id } = this.#heading;
    this.#timer = undefined;
    if (!this.#hasStarted) this.#bus.publish(subjects.event(this.#workspace, id, "started"), this.#heading);
    this.#hasStarted = true;
    while (this.#unsent) {
      const splitsPair = (this.#unsent.codePointAt(MAX_EVENT_LENGTH - 1) ?? 0) > 0xffff;
      const text = this.#unsent.slice(0, MAX_EVENT_LENGTH - (splitsPair ? 1 : 0));
      const event: OutputEvent = { ...this.#heading, sequence: this.#sent.length, text };
      this.#sent.push(event);
      this.#bus.publish(subjects.event(this.#workspace, id, "output"), event);
      this.#unsent = this.#unsent.slice(text.length);
    }
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    this.#replays?.unsubscribe();
    // Toolyard's services take the last of the output from the result.
    if (this.#isForService) this.#unsent = "";
    this.#flush();
  }
}
