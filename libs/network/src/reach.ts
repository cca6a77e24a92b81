/** What rules allow. These functions resolve and dial nothing. */
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { type Address, formatEndpoint, type Rule } from "./rules.ts";

/** A destination as `plainHost` spells it. */
export interface Endpoint {
  host: string;
  port: number;
}

export type Verdict = { addresses: string[] } | { missingRule: string } | { isPlatform: true };

function covers({ range }: Rule, address: Address): boolean {
  return range?.[0].kind() === address.kind() && address.match(range);
}

export function namesHost(rule: Rule, host: string): boolean {
  if (rule.isForNames) return false;
  if (rule.host === host) return true;
  if (host === "localhost") return covers(rule, ipaddr.parse("127.0.0.1"));
  if (rule.host === "*") return true;
  if (isIP(host)) return covers(rule, ipaddr.parse(host));
  return rule.host.startsWith("*.") && host.endsWith(rule.host.slice(1));
}

export function allows(rules: Rule[], { host, port }: Endpoint): boolean {
  return rules.some((rule) => rule.port === port && namesHost(rule, host));
}

export function namesLoopback(rule: Rule): boolean {
  return rule.host === "localhost" || rule.range?.[0].range() === "loopback";
}

/**
 * Whoever controls a name can point it anywhere, so an address that is not public needs a rule of its own.
 * A range counts only for its own kind of address: 0.0.0.0/0 does not open the metadata service.
 */
function mayReach(rule: Rule, { host }: Endpoint, address: Address): boolean {
  const kind = address.range();
  if (kind === "unicast") return true;
  if (kind === "unspecified") return false;
  if (rule.isTrusted && rule.host === host) return true;
  if (rule.host === "localhost") return ["127.0.0.1", "::1"].includes(address.toString());
  return covers(rule, address) && rule.range?.[0].range() === kind;
}

/** Which of a destination's addresses may be dialled. */
export function judge(
  rules: Rule[],
  destination: Endpoint,
  resolved: string[],
  isPlatform: (address: string, port: number) => boolean,
): Verdict {
  const { host, port } = destination;
  if (!allows(rules, destination)) return { missingRule: formatEndpoint(host, port) };
  const addresses = resolved.map((it) => ipaddr.process(it));
  if (addresses.some((it) => isPlatform(it.toString(), port))) return { isPlatform: true };
  const reachable = addresses.filter((it) =>
    rules.some((rule) => rule.port === port && mayReach(rule, destination, it)),
  );
  return reachable.length > 0
    ? { addresses: reachable.map(String) }
    : { missingRule: formatEndpoint(String(addresses[0]), port) };
}
