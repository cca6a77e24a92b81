import type { JobRequest } from "@toolyard/client";

const url = (): string => `${location.origin}/v1/executions?wait=600`;

export function asCurl(job: JobRequest): string {
  return `curl '${url()}' \\
  -H "Authorization: Bearer $TOOLYARD_KEY" -H 'Content-Type: application/json' \\
  -d '${JSON.stringify(job).replaceAll("'", "'\\''")}'`;
}

/** The job holds only strings, lists and objects, whose JSON is Python too. */
export function asPython(job: JobRequest): string {
  return `import os

import requests

job = ${JSON.stringify(job, null, 4)}
headers = {"Authorization": f"Bearer {os.environ['TOOLYARD_KEY']}"}
answer = requests.post("${url()}", json=job, headers=headers)
answer.raise_for_status()
print(answer.json()["output"])
`;
}
