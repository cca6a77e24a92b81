import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import ipaddr from "ipaddr.js";
import { z } from "zod";

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

export interface Rule {
  /** A name, `*.` and a domain, `*`, an address, or a range. */
  host: string;
  port: number;
  range?: [Address, number] | undefined;
  /** It lets other rules' hosts have addresses in its range, and allows no destination by itself. */
  isForNames?: boolean;
  /** For a host that the operator has configured, which may then have any address. */
  isTrusted?: boolean;
}

const NAME = /^(?:\*|(?:\*\.)?(?:[a-z0-9_][a-z0-9_-]*\.)*[a-z_][a-z0-9_-]*)$/;

/** One spelling for each host. The sandbox's own `localhost` stands for both of its addresses. */
export function plainHost(host: string): string {
  const address = isIP(host) ? ipaddr.process(host).toString() : undefined;
  if (address === "127.0.0.1" || address === "::1") return "localhost";
  return address ?? host.toLowerCase().replace(/\.$/, "");
}

export function formatEndpoint(host: string, port: number | string): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

export function parseRule(text: string): Rule | undefined {
  const [, bracketed, bare, digits] = /^(?:\[([\da-f:./]+)\]|([^\s:[\]]+)):(\d{1,5})$/i.exec(text.trim()) ?? [];
  const [written, port] = [bracketed ?? bare ?? "", Number(digits)];
  if (!(port >= 1 && port <= 65_535)) return undefined;
  const [address = "", bits] = written.split("/");
  if (isIP(address) && bits !== undefined) {
    return ipaddr.isValidCIDR(written) ? { host: written, port, range: ipaddr.parseCIDR(written) } : undefined;
  }
  if (isIP(written)) {
    const parsed = ipaddr.process(written);
    return { host: plainHost(written), port, range: [parsed, parsed.kind() === "ipv4" ? 32 : 128] };
  }
  const host = plainHost(/^\p{ASCII}*$/u.test(written) ? written : domainToASCII(written));
  return NAME.test(host) && host.length <= 253 ? { host, port } : undefined;
}

export function parseRules(texts: string[]): Rule[] {
  return texts.flatMap((text) => parseRule(text) ?? []);
}

export function ruleForUrl(url: string): string {
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

export const rulesSchema = z
  .array(
    z.string().refine(parseRule, {
      error: ({ input }) =>
        `${JSON.stringify(String(input).slice(0, 100))} must be a host and a port, such as api.example.com:443, *.example.com:443 or 10.0.0.0/8:5432`,
    }),
  )
  .max(200);

export const rulesSetting = z
  .string()
  .default("")
  .transform((list) => list.match(/[^\s,]+/g) ?? ([] as string[]))
  .pipe(rulesSchema);
