import { MutationCache, QueryClient, type UseMutationResult, useMutation } from "@tanstack/react-query";
import { type Answer, createApi } from "@toolyard/client";
import createHooks from "openapi-react-query";

export const api = createApi({ headers: { "x-toolyard-console": "1" } });
export const { useQuery, useInfiniteQuery, queryOptions } = createHooks(api);

export const SESSION_QUERY = ["session"];
export type Session = Answer<"getSession"> & { hasLapsed?: boolean };

const shownKeyId = (): string | undefined => queryClient.getQueryData<Session | null>(SESSION_QUERY)?.key_id;

api.use({
  // Another tab may have put another key in the cookie. The server then refuses the request.
  onRequest({ request }) {
    const keyId = shownKeyId();
    if (keyId) request.headers.set("x-toolyard-console-key-id", keyId);
  },
  onResponse({ response }) {
    if (response.status !== 401) return;
    queryClient.setQueryData<Session | null>(SESSION_QUERY, (session) => session && { ...session, hasLapsed: true });
  },
});

/** The props of a link to a download of the API. A link can send no header, so its query names the tab's key. */
export function downloadLink(path: string): { href: string; download: true } {
  return { href: `${path}?console_key_id=${shownKeyId()}`, download: true };
}

export const queryClient: QueryClient = new QueryClient({
  // Any change may show on any page, and only what is on the screen is fetched again.
  mutationCache: new MutationCache({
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
