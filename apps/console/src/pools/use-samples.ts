import { useQuery } from "@tanstack/react-query";
import { type Answer, dataOf } from "@toolyard/client";
import { api, queryClient } from "../api.ts";
import { millisecondsBetween } from "../common/format.ts";
import { useScope } from "../shell/session.ts";

export type Pool = Answer<"listPools">["data"][number];

export interface Sample {
  time: string;
  Queued: number;
  Running: number;
  /** Medians, in milliseconds. Null if no job has just ended. */
  Waited: number | null;
  Ran: number | null;
}

export interface Watched extends Pool {
  samples: Sample[];
}

const QUERY = ["get", "pool samples"];
const INTERVAL_MS = 2000;
const KEPT_SAMPLES = 150;
/** Results reach the history a moment after their end. */
const RECENT_MS = 3 * INTERVAL_MS;

const median = (numbers: number[]): number | null => numbers.toSorted((a, b) => a - b)[numbers.length >> 1] ?? null;

/** The pools, each with what it has shown while this page was open. */
export function usePools(): { data: Watched[] | undefined; error: unknown } {
  const seesJobs = useScope("execute");
  async function sample(): Promise<Watched[]> {
    const [pools, jobs] = await Promise.all([
      api.GET("/v1/pools"),
      seesJobs ? dataOf(api.GET("/v1/executions", { params: { query: { limit: 200 } } })) : { data: [] },
    ]);
    const now = new Date(pools.response.headers.get("date") ?? Date.now());
    return (pools.data?.data ?? []).map((pool) => {
      const recent = jobs.data.filter(
        (it) => it.pool === pool.name && it.started_at && Date.parse(it.finished_at ?? "") > now.getTime() - RECENT_MS,
      );
      const earlier = queryClient.getQueryData<Watched[]>(QUERY)?.find(({ name }) => name === pool.name)?.samples ?? [];
      const latest: Sample = {
        time: now.toLocaleTimeString(),
        Queued: pool.queued_jobs,
        Running: pool.running_jobs,
        Waited: median(recent.map((it) => millisecondsBetween(it.queued_at, it.started_at))),
        Ran: median(recent.map((it) => millisecondsBetween(it.started_at, it.finished_at))),
      };
      return { ...pool, samples: [...earlier, latest].slice(-KEPT_SAMPLES) };
    });
  }
  return useQuery({ queryKey: QUERY, queryFn: sample, refetchInterval: INTERVAL_MS, gcTime: 0 });
}
