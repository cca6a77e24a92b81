/** The rules and the settings that each kind of code runs under. */
import { allows, namesHost, parseRule, parseRules, type Rule, ruleForUrl } from "@toolyard/network";
import type { Secrets } from "../output/masking.ts";
import type { ExecutionSettings } from "../settings.ts";

const PYPI = { url: "https://pypi.org/simple", files: "files.pythonhosted.org:443" };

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

export interface Grant extends Grantee {
  variables: Record<string, string>;
}

export function toolGrant({
  rules,
  secrets,
  use,
}: {
  rules: Rule[];
  secrets: Secrets;
  use?: { name: string };
}): Grantee {
  return { rules, setting: "the tool's network.allow", tool: use?.name, mask: (text) => secrets.mask(text) };
}

/** For code without a tool. A container can narrow the pool's rules to some of the hosts that they allow. */
export function poolGrant(settings: ExecutionSettings, onlyHosts?: string[]): Grant {
  const all = parseRules(settings.TOOLYARD_POOL_NETWORK);
  const narrowed = onlyHosts?.flatMap((host) =>
    all.filter((rule) => namesHost(rule, host)).map((rule) => ({ ...rule, host, range: undefined })),
  );
  // Ranges stay only to let those hosts have addresses that are not public.
  const ranges = narrowed?.length
    ? all.filter(({ range }) => range).map((rule) => ({ ...rule, isForNames: true }))
    : [];
  const rules = narrowed ? [...narrowed, ...ranges] : all;
  const index = parseRule(ruleForUrl(indexUrl(settings)));
  return {
    rules,
    setting: onlyHosts ? "the container's network_policy or TOOLYARD_POOL_NETWORK" : "the pool's TOOLYARD_POOL_NETWORK",
    variables:
      index && allows(rules, index)
        ? { ...pipVariables(settings), PIP_USER: "1", PIP_NO_WARN_SCRIPT_LOCATION: "0" }
        : settings.TOOLYARD_PYTHON_INDEX_URL
          ? { PIP_INDEX_URL: indexUrl(settings) }
          : {},
  };
}

/** A package's own build code reaches the index and nothing else. */
export function buildGrant(settings: ExecutionSettings): Grant {
  const url = indexUrl(settings);
  const hosts = [
    ruleForUrl(url),
    ...settings.TOOLYARD_PYTHON_INDEX_HOSTS,
    ...(new URL(url).host === "pypi.org" ? [PYPI.files] : []),
  ];
  const rules = parseRules(hosts).map((rule) => ({ ...rule, isTrusted: true }));
  return { rules, setting: "TOOLYARD_PYTHON_INDEX_HOSTS", hasNoEffects: true, variables: pipVariables(settings) };
}

/** Without its password, which code in the sandbox could read. */
function indexUrl({ TOOLYARD_PYTHON_INDEX_URL }: ExecutionSettings): string {
  return Object.assign(new URL(TOOLYARD_PYTHON_INDEX_URL ?? PYPI.url), { username: "", password: "" }).href;
}

function pipVariables(settings: ExecutionSettings): Record<string, string> {
  const url = new URL(indexUrl(settings));
  const plain = url.protocol === "http:" && { PIP_TRUSTED_HOST: url.host };
  return {
    PIP_INDEX_URL: url.href,
    PIP_RETRIES: "1",
    PIP_PROGRESS_BAR: "off",
    PIP_NO_CACHE_DIR: "1",
    ...plain,
  };
}
