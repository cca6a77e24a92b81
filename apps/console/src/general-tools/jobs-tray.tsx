/** Prompt drafts under way. They go on, and can be cancelled, on any page. */
import { Button, Group, Popover, Stack, Text } from "@mantine/core";
import { type Answer, asForm, dataOf } from "@toolyard/client";
import { type ReactNode, useSyncExternalStore } from "react";
import { api, byId } from "../api.ts";
import { Status } from "../common/page.tsx";

export type PromptDraft = Answer<"getPromptDraft">;

const POLL_MS = 300;
const KEPT = 8;

let tray: { drafts: PromptDraft[]; isOpen: boolean } = { drafts: [], isOpen: false };
const changes = new EventTarget();

function update(fields: Partial<typeof tray>): void {
  tray = { ...tray, ...fields };
  changes.dispatchEvent(new Event("change"));
}

function subscribe(onChange: () => void): () => void {
  changes.addEventListener("change", onChange);
  return () => changes.removeEventListener("change", onChange);
}

const isRunning = ({ status }: PromptDraft): boolean => status === "queued" || status === "running";
const cancel = (id: string): Promise<PromptDraft> => dataOf(api.POST("/v1/prompt-drafts/{id}/cancel", byId(id)));

export function forgetDrafts(): void {
  update({ drafts: [], isOpen: false });
}

/** Resolves with the draft as it has ended. Aborting cancels it. */
export async function draftPrompt(
  fields: { file: File; name: string; description: string },
  signal: AbortSignal,
): Promise<PromptDraft> {
  let draft = await dataOf(api.POST("/v1/prompt-drafts", asForm(fields)));
  update({ drafts: [draft, ...tray.drafts].slice(0, KEPT), isOpen: true });
  while (isRunning(draft)) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    draft = await (signal.aborted ? cancel(draft.id) : dataOf(api.GET("/v1/prompt-drafts/{id}", byId(draft.id))));
    update({ drafts: tray.drafts.map((it) => (it.id === draft.id ? draft : it)) });
  }
  return draft;
}

export function JobsTray(): ReactNode {
  const { drafts, isOpen } = useSyncExternalStore(subscribe, () => tray);
  if (drafts.length === 0) return null;
  return (
    <Popover
      opened={isOpen}
      onChange={(opened) => update({ isOpen: opened })}
      position="bottom-end"
      width={300}
      shadow="md"
    >
      <Popover.Target>
        <Button size="xs" onClick={() => update({ isOpen: !isOpen })}>
          Jobs
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Stack gap="xs">
          {drafts.map((draft) => (
            <Group key={draft.id} gap="xs" wrap="nowrap">
              <Text size="sm" truncate mr="auto">
                Prompt for {draft.name}
              </Text>
              <Status>{draft.status}</Status>
              {isRunning(draft) && (
                <Button size="compact-xs" flex="none" onClick={() => cancel(draft.id)}>
                  Cancel
                </Button>
              )}
            </Group>
          ))}
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}
