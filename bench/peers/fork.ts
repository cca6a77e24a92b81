import type { Execute, PeerSetting } from "./protocol.ts";
import { pythonWorker } from "./python-worker.ts";

/** Keeps a template for each set of imports, since a fork costs more the more its template holds. */
export function openForks(setting: PeerSetting): Execute {
  const templates = new Map<string, Execute>();
  return (request) => {
    const imports = String(request.code.match(/(?<=^(?:import|from) )\S+/gm));
    const template = templates.get(imports) ?? pythonWorker("bare_fork.py", setting);
    templates.set(imports, template);
    return template(request);
  };
}
