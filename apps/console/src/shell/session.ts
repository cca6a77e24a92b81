import { useQuery } from "@tanstack/react-query";
import { dataOf } from "@toolyard/client";
import { api, SESSION_QUERY, type Session } from "../api.ts";

/** Null when nobody is signed in, and undefined until that is known. */
export function useSession(): Session | null | undefined {
  const queryFn = (): Promise<Session | null> => dataOf(api.GET("/v1/session")).catch(() => null);
  return useQuery({ queryKey: SESSION_QUERY, queryFn, staleTime: Number.POSITIVE_INFINITY }).data;
}

export function useScope(scope: string): boolean {
  return useSession()?.scopes.includes(scope) ?? false;
}
