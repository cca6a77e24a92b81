import { lookup } from "node:dns/promises";
import type { Refusal } from "@toolyard/jobs";
import { allows, formatEndpoint, judge, namesHost, namesLoopback } from "@toolyard/network";
import type { Network } from "@toolyard/sandbox";
import type { Transcription } from "../output/transcription.ts";
import { dial } from "./dial.ts";
import type { Grantee } from "./grants.ts";
import type { PlatformAddresses } from "./platform.ts";

const MAX_NOTES = 20;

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

  forSandbox({ rules, setting, tool, mask = (text) => text, hasNoEffects }: Grantee, output: Transcription): Network {
    const noteOnce = (text: string): boolean => {
      if (this.#noted.size >= MAX_NOTES || this.#noted.has(text)) return false;
      this.#noted.add(text);
      output.note(text);
      return true;
    };
    const refuse = (destination: string, missingRule: string | null): undefined => {
      const reason = missingRule ? `${setting} lacks the rule "${missingRule}"` : "it is one of Toolyard's own servers";
      if (noteOnce(`Network access to ${destination} was refused: ${reason}.`)) {
        this.refusals.push({ destination: mask(destination), missing_rule: missingRule && mask(missingRule), tool });
      }
    };
    const claim = async (): Promise<void> => {
      if (hasNoEffects) return;
      this.#claimed ??= this.#claimOnce();
      await this.#claimed;
    };
    return {
      reach: rules.length === 0 ? "nothing" : rules.some(namesLoopback) ? "loopback" : "outside",
      admitsName(host) {
        if (rules.some((rule) => namesHost(rule, host))) return true;
        refuse(host, `${host}:PORT`);
        return false;
      },
      // The name is looked up once, and the very addresses that were checked are dialled.
      admit: async (destination) => {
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
        if (!("addresses" in verdict)) return refuse(spelled, "missingRule" in verdict ? verdict.missingRule : null);
        await claim();
        return (signal) => dial(verdict.addresses, port, signal);
      },
      beforeSend: claim,
      onFailure: noteOnce,
    };
  }
}
