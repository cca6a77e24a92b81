import { MutationCache, QueryCache, QueryClient, type UseMutationResult, useMutation } from "@tanstack/react-query";
import { type Answer, createApi, ToolyardApiError } from "@toolyard/client";
import createHooks from "openapi-react-query";

export const api = createApi({ headers: { "x-toolyard-console": "1" } });
export const { useQuery, useInfiniteQuery, queryOptions } = createHooks(api);

export const SESSION_QUERY = ["session"];
export type Session = Answer<"getSession"> & { hasLapsed?: boolean };

function lapseIfRefused(error: Error): void {
  if (!(error instanceof ToolyardApiError && error.status === 401)) return;
  queryClient.setQueryData<Session | null>(SESSION_QUERY, (session) => session && { ...session, hasLapsed: true });
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: lapseIfRefused }),
  // Any change may show on any page, and only what is on the screen is fetched again.
  mutationCache: new MutationCache({
    onError: lapseIfRefused,
    onSettled: () => queryClient.invalidateQueries({ queryKey: ["get"] }),
  }),
  defaultOptions: { queries: { retry: false } },
});

export type Action<Input = void, Result = unknown> = UseMutationResult<Result, Error, Input>;

export function useAction<Result, Input = void>(mutationFn: (input: Input) => Promise<Result>): Action<Input, Result> {
  return useMutation({ mutationFn });
}

/** The options of a call that names one thing. */
export function byId(id: string): { params: { path: { id: string } } } {
  return { params: { path: { id } } };
}

/** The options of a list that goes on after its `last_id`. */
export const PAGED = {
  pageParamName: "after",
  initialPageParam: "",
  getNextPageParam: (page: { has_more: boolean; last_id: string | null }): string | null =>
    page.has_more ? page.last_id : null,
};
