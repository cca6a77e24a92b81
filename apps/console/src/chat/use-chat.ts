import { type Answer, type Body, dataOf, eventsOf } from "@toolyard/client";
import { useEffect, useRef, useState } from "react";
import { type Action, api, byId, useAction } from "../api.ts";
import type { NamedFile } from "../common/produced.tsx";

type Usage = Answer<"createChatCompletion">["usage"];
export type Step = NonNullable<Usage["steps"]>[number];

interface Chunk {
  choices: { delta: { content?: string } }[];
  step?: Step;
  usage: Usage | null;
}

export interface Exchange {
  question: string;
  documents: NamedFile[];
  answer: string;
  steps: Step[];
  usage?: Usage;
}

export interface ChatSettings extends Pick<Body<"createChatCompletion">, "agent_type" | "tool_type" | "agent_tools"> {
  agent?: { id: string; arguments: Record<string, string> } | undefined;
}

export interface Chat {
  exchanges: Exchange[];
  send: Action<Pick<Exchange, "question" | "documents">>;
  stop(): void;
}

export function filesOf({ usage }: Exchange): NamedFile[] {
  return usage?.file_ids_names.flatMap((entry) => Object.entries(entry).map(([id, name]) => ({ id, name }))) ?? [];
}

/** A chat with an agent is a call, which the server keeps. Any other is sent whole each time, with its files. */
export function useChat({ agent, ...settings }: ChatSettings): Chat {
  const [exchanges, setExchanges] = useState<Exchange[]>([]);
  const live = useRef<{ call?: { id: string; agent_id: string }; request?: AbortController }>({}).current;
  const change = (edit: (last: Exchange) => Partial<Exchange>): void =>
    setExchanges((all) => all.map((it, index) => (index === all.length - 1 ? { ...it, ...edit(it) } : it)));

  useEffect(
    () => () => {
      live.request?.abort();
      if (live.call)
        api
          .POST("/v1/agents/{id}/calls/{call_id}/end", {
            params: { path: { id: live.call.agent_id, call_id: live.call.id } },
          })
          .catch(() => {});
    },
    [live],
  );

  const send = useAction(async ({ question, documents }: Pick<Exchange, "question" | "documents">) => {
    live.request = new AbortController();
    const past = agent ? [] : exchanges;
    setExchanges([...exchanges, { question, documents, answer: "", steps: [] }]);
    if (agent && !live.call) {
      live.call = await dataOf(
        api.POST("/v1/agents/{id}/calls", { ...byId(agent.id), body: { arguments: agent.arguments } }),
      );
    }
    const said = past
      .filter(({ usage }) => usage)
      .flatMap((it) => [
        { role: "user", content: it.question },
        { role: "assistant", content: it.answer },
      ]);
    const files = new Map(
      [...past.flatMap((it) => [...it.documents, ...filesOf(it)]), ...documents].map(({ id, name }) => [name, id]),
    );
    const body = {
      ...settings,
      use_agent: true,
      stream: true,
      call_id: live.call?.id,
      agent_files: [...files.values()],
      messages: [...said, { role: "user", content: question }],
    };
    for await (const { choices, step, usage } of eventsOf<Chunk>(
      api.POST("/v1/chat/completions", { body, parseAs: "stream", signal: live.request.signal }),
    )) {
      change(({ answer, steps }) => ({
        answer: answer + (choices[0]?.delta.content ?? ""),
        steps: step ? [...steps.filter(({ id }) => id !== step.id), step] : steps,
        ...(usage && { usage }),
      }));
    }
    if (!live.call) return;
    // Tools that ran when the call started belong to no request.
    const { entries } = await dataOf(
      api.GET("/v1/agents/{id}/calls/{call_id}", {
        params: { path: { id: live.call.agent_id, call_id: live.call.id } },
      }),
    );
    const shown = new Set(exchanges.flatMap(({ steps }) => steps.map(({ id }) => id)));
    change(() => ({ steps: entries.flatMap(({ step }) => (step && !shown.has(step.id) ? step : [])) }));
  });
  return { exchanges, send, stop: () => live.request?.abort() };
}
