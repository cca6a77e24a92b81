import { Alert, Button, Group, Stack, Textarea, Tooltip } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { type ReactNode, useRef, useState } from "react";
import { draftPrompt } from "./jobs-tray.tsx";

type Source = Parameters<typeof draftPrompt>[0];

export interface Prompt {
  text: string;
  warnings: string[];
  isGenerating: boolean;
  /** The user has typed it or asked for it. */
  isChosen: boolean;
  type(text: string): void;
  /** Replaces what is in the field, unless the user types meanwhile. */
  generate(source: Source): void;
  /** After a change of the file or the name. It leaves the user's own text alone. */
  refresh(source: Source): void;
  cancel(): void;
}

export function usePrompt(): Prompt {
  const [{ text, warnings }, setContent] = useState({ text: "", warnings: [] as string[] });
  const [running, setRunning] = useState<AbortController>();
  const [isChosen, setIsChosen] = useState(false);
  const typing = useRef({ keystrokes: 0, isOwnText: false }).current;

  /** Says whether the field got a draft. */
  async function generate(source: Source): Promise<true | undefined> {
    running?.abort();
    const [own, keystrokes] = [new AbortController(), typing.keystrokes];
    setRunning(own);
    // An earlier draft is of another file or name, and must not be saved for this one.
    if (!typing.isOwnText) setContent({ text: "", warnings: [] });
    try {
      const { status, system_prompt, warnings, error } = await draftPrompt(source, own.signal);
      if (own.signal.aborted || status === "cancelled") return;
      if (!system_prompt) throw new Error(error ?? "");
      if (typing.keystrokes !== keystrokes)
        return void notifications.show({ message: "Your text was kept. Regenerate replaces it with a draft." });
      typing.isOwnText = false;
      setContent({ text: system_prompt, warnings });
      notifications.show({
        title: "System prompt generated",
        message: "Read it, and change what you like before you save.",
        color: "green",
      });
      return true;
    } catch (error) {
      if (!own.signal.aborted)
        notifications.show({
          title: "No prompt was drafted",
          message: (error as Error).message,
          color: "red",
          autoClose: false,
        });
    } finally {
      setRunning((current) => (current === own ? undefined : current));
    }
  }

  return {
    text,
    warnings,
    isGenerating: !!running,
    isChosen,
    generate(source) {
      generate(source).then((isDrafted) => isDrafted && setIsChosen(true));
    },
    refresh: (source) => void (typing.isOwnText || generate(source)),
    type(typed) {
      setIsChosen(true);
      Object.assign(typing, { keystrokes: typing.keystrokes + 1, isOwnText: typed !== "" });
      setContent({ text: typed, warnings: [] });
    },
    cancel() {
      running?.abort();
      setRunning(undefined);
    },
  };
}

export function PromptField({
  prompt,
  kept,
  source,
  error,
}: {
  prompt: Prompt;
  /** The prompt of the tool that is replaced, as long as that tool is to keep it. */
  kept: string | undefined;
  source: Source | undefined;
  error: string | undefined;
}): ReactNode {
  const { isGenerating } = prompt;
  const text = kept ?? prompt.text;
  const onClick = (): void => (isGenerating ? prompt.cancel() : source && prompt.generate(source));
  return (
    <Stack gap={6}>
      <Textarea
        label="System prompt"
        description={
          kept === undefined
            ? "Tells an agent when and how to use the tool. It is drafted from the file that you upload."
            : "The tool keeps this prompt, unless you edit or regenerate it."
        }
        withAsterisk
        autosize
        minRows={8}
        maxRows={22}
        styles={{ input: { fontFamily: "monospace" } }}
        value={text}
        onChange={({ target }) => prompt.type(target.value)}
        error={error}
      />
      <Group>
        <Tooltip
          label={isGenerating ? "Click to cancel" : "Upload a file first"}
          disabled={!!source && !isGenerating}
          events={{ hover: true, focus: true, touch: true }}
        >
          <Button size="xs" data-disabled={!source || undefined} aria-disabled={!source} onClick={onClick}>
            {isGenerating ? "Generating…" : text ? "Regenerate" : "Generate"}
          </Button>
        </Tooltip>
      </Group>
      {kept === undefined &&
        prompt.warnings.map((warning) => (
          <Alert key={warning} color="yellow">
            {warning}
          </Alert>
        ))}
    </Stack>
  );
}
