import { dataOf, type Execution, eventsOf } from "@toolyard/client";
import { useEffect, useState } from "react";
import { api, byId } from "../api.ts";

type JobEvent = { type: "started" } | { type: "output"; text: string } | { type: "completed"; execution: Execution };

/** A job as it goes on, with its output so far. */
export function useExecution(id: string): { data: Execution | undefined; error: unknown } {
  const [data, setData] = useState<Execution>();
  const [error, setError] = useState<unknown>();
  useEffect(() => {
    const leaving = new AbortController();
    const options = { ...byId(id), signal: leaving.signal };
    async function follow(): Promise<void> {
      let execution = await dataOf(api.GET("/v1/executions/{id}", options));
      setData(execution);
      if (execution.finished_at) return;
      for await (const event of eventsOf<JobEvent>(
        api.GET("/v1/executions/{id}/events", { ...options, parseAs: "stream" }),
      )) {
        const output = (execution.output ?? "") + (event.type === "output" ? event.text : "");
        execution = { ...(event.type === "completed" ? event.execution : { ...execution, status: "running" }), output };
        setData(execution);
      }
    }
    follow().catch(setError);
    return () => leaving.abort();
  }, [id]);
  return { data, error };
}
