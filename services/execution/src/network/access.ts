import { lookup } from "node:dns/promises";
import type { Refusal } from "@toolyard/jobs";
import { allows, type Endpoint, formatEndpoint, judge, namesHost, type Rule } from "@toolyard/network";
import type { Transcription } from "../jobs/transcription.ts";
import type { PlatformAddresses } from "./platform.ts";

const MAX_NOTES = 20;

/** Whose rules a block runs under. */
export interface Grantee {
  rules: Rule[];
  /** Where a missing rule belongs. */
  setting: string;
  tool?: string | undefined;
  /** Hides a tool's secrets, which its code could put into a host's name. */
  mask?: (text: string) => string;
  /** For a build, which only downloads. */
  hasNoEffects?: boolean;
}

export interface NetworkAccess {
  rules: Rule[];
  /** Whether a name may be looked up at all. */
  admitsName(host: string): boolean;
  /** The checked addresses to dial, from one lookup; none if it is refused. */
  resolve(destination: Endpoint): Promise<string[]>;
  /** Must resolve before anything is sent. */
  claim(): Promise<void>;
  noteFailure(destination: Endpoint, reason: string): void;
}

/** One attempt's use of the network: what was refused, and the claim that keeps the job from running twice. */
export class JobNetwork {
  readonly refusals: Refusal[] = [];
  readonly #platform: PlatformAddresses;
  readonly #claimOnce: () => Promise<void>;
  readonly #noted = new Set<string>();
  #claimed: Promise<void> | undefined;

  constructor(platform: PlatformAddresses, claimOnce: () => Promise<void>) {
    this.#platform = platform;
    this.#claimOnce = claimOnce;
  }

  accessFor(
    { rules, setting, tool, mask = (text) => text, hasNoEffects }: Grantee,
    output: Transcription,
  ): NetworkAccess {
    const noteOnce = (text: string): boolean => {
      if (this.#noted.size >= MAX_NOTES || this.#noted.has(text)) return false;
      this.#noted.add(text);
      output.note(text);
      return true;
    };
    const refuse = (destination: string, missingRule: string | null): [] => {
      const reason = missingRule ? `${setting} lacks the rule "${missingRule}"` : "it is one of Toolyard's own servers";
      if (noteOnce(`Network access to ${destination} was refused: ${reason}.`)) {
        this.refusals.push({ destination: mask(destination), missing_rule: missingRule && mask(missingRule), tool });
      }
      return [];
    };
    return {
      rules,
      admitsName(host) {
        if (rules.some((rule) => namesHost(rule, host))) return true;
        refuse(host, `${host}:PORT`);
        return false;
      },
      resolve: async (destination) => {
        const { host, port } = destination;
        const spelled = formatEndpoint(host, port);
        if (!allows(rules, destination)) return refuse(spelled, spelled);
        const [found, isPlatform] = await Promise.all([lookup(host, { all: true }), this.#platform.on(port)]);
        const verdict = judge(
          rules,
          destination,
          found.map(({ address }) => address),
          isPlatform,
        );
        return "addresses" in verdict
          ? verdict.addresses
          : refuse(spelled, "missingRule" in verdict ? verdict.missingRule : null);
      },
      claim: async () => {
        if (hasNoEffects) return;
        this.#claimed ??= this.#claimOnce();
        await this.#claimed;
      },
      noteFailure: ({ host, port }, reason) =>
        void noteOnce(`Could not connect to ${formatEndpoint(host, port)}: ${reason}.`),
    };
  }
}
