import type { BuiltTool, ChatEnding, ChatOrder } from "@toolyard/agents";
import type { ContainerRecord, RichResult } from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import type { Dependencies } from "../dependencies.ts";
import type { Conversation } from "../events/conversation.ts";
import type { Dialogue } from "../model/dialogue.ts";
import type { Journal } from "../steps/journal.ts";
import type { WorkingFiles } from "../steps/working-files.ts";

/** One request, as it is being answered. */
export interface Chat {
  dependencies: Dependencies;
  caller: Caller;
  order: ChatOrder;
  conversation: Conversation;
  container: ContainerRecord | undefined;
  /** What its code has shown. */
  results: RichResult[];
  /** The Tool Builder's draft, as far as it has got. */
  built?: BuiltTool;
  /** Until a conversation's opening events have run, no message is kept, or the next request would skip them. */
  isOpening?: boolean;
  journal: Journal;
  files: WorkingFiles;
  dialogue: Dialogue;
  /** Aborted when the client leaves or the request's time is up. */
  signal: AbortSignal;
  /** Adds to the answer. */
  say(text: string): void;
  /** What is said next begins a paragraph. */
  endParagraph(): void;
}

export type Conclusion = Pick<ChatEnding, "finish_reason">;
