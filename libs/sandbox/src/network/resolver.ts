import { Transform } from "node:stream";
import { plainHost } from "@toolyard/network";
import { type Answer, decode, RECURSION_AVAILABLE, streamEncode } from "dns-packet";

const NO_SUCH_NAME = 3;
const MAX_NAMES = 0xffff;
const HOST_NAME = /^[\w.-]{1,253}$/;

/**
 * A sandbox's name server. It asks no other, so a lookup can carry nothing out. An allowed name gets a stand-in
 * address, by which the executor knows the name again when the sandbox connects.
 */
export class Resolver {
  readonly #addresses = new Map<string, string>();
  readonly #names = new Map<string, string>();

  hostAt(address: string): string {
    return this.#names.get(plainHost(address)) ?? plainHost(address);
  }

  /** One connection of DNS over TCP. */
  serve(admits: (name: string) => boolean): Transform {
    let unread = Buffer.alloc(0);
    const server = new Transform({
      transform: (chunk: Buffer, _, done) => {
        unread = Buffer.concat([unread, chunk]);
        try {
          while (unread.length >= 2 && unread.length >= 2 + unread.readUInt16BE()) {
            const end = 2 + unread.readUInt16BE();
            server.push(this.#answer(unread.subarray(2, end), admits));
            unread = unread.subarray(end);
          }
          done();
        } catch (error) {
          done(error as Error);
        }
      },
    });
    return server;
  }

  #answer(query: Buffer, admits: (name: string) => boolean): Buffer {
    const { id, questions = [] } = decode(query);
    const { name = "", type } = questions[0] ?? {};
    const exists = (type === "A" || type === "AAAA") && HOST_NAME.test(name) && admits(plainHost(name));
    const answers: Answer[] =
      exists && type === "A" ? [{ type, name, ttl: 3600, data: this.#standIn(plainHost(name)) }] : [];
    const flags = RECURSION_AVAILABLE | (exists ? 0 : NO_SUCH_NAME);
    return streamEncode({ type: "response", id, flags, questions: questions.slice(0, 1), answers });
  }

  /** From a range that is set aside for benchmarks. */
  #standIn(name: string): string {
    const number = this.#names.size + 1;
    if (number > MAX_NAMES) throw new RangeError("too many names");
    const address = this.#addresses.get(name) ?? `198.18.${number >> 8}.${number & 0xff}`;
    this.#addresses.set(name, address);
    this.#names.set(address, name);
    return address;
  }
}
