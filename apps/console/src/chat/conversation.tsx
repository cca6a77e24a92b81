import { Button, Group, Loader, Paper, Stack, Text, Textarea } from "@mantine/core";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { FilePicker } from "../common/file-picker.tsx";
import { Markdown } from "../common/markdown.tsx";
import { Empty, Problem } from "../common/page.tsx";
import { type NamedFile, Produced } from "../common/produced.tsx";
import { PageLink } from "../common/rows.tsx";
import { Steps } from "./steps.tsx";
import { type ChatSettings, type Exchange, filesOf, useChat } from "./use-chat.ts";

export function Conversation({ settings }: { settings: ChatSettings }): ReactNode {
  const { exchanges, send, stop } = useChat(settings);
  const [question, setQuestion] = useState("");
  const [documents, setDocuments] = useState<NamedFile[]>([]);
  const composer = useRef<HTMLDivElement>(null);
  const isBuilder = settings.agent_type === "tool_builder";
  useEffect(() => {
    if (exchanges.length > 0) composer.current?.scrollIntoView({ block: "nearest" });
  }, [exchanges]);

  function submit(): void {
    if (!question.trim() || send.isPending) return;
    // What could not be answered comes back, to be sent again.
    send.mutate(
      { question, documents },
      {
        onError: () => {
          setQuestion((typed) => typed || question);
          setDocuments(documents);
        },
      },
    );
    setQuestion("");
    setDocuments([]);
  }

  return (
    <Stack>
      {exchanges.length === 0 && (
        <Empty title={isBuilder ? "Describe a tool" : "Ask for something that takes code"}>
          {isBuilder
            ? "Say what it takes and what it gives. The Tool Builder writes it, tests it in a sandbox, and leaves a draft for you to approve."
            : "Add a spreadsheet and ask for a chart, or pick a tool and ask for what it makes. Steps shows what the agent ran."}
        </Empty>
      )}
      <Stack role="log" aria-label="Conversation">
        {[...exchanges.entries()].map(([place, exchange]) => (
          <Said key={place} exchange={exchange} isOver={place < exchanges.length - 1 || !send.isPending} />
        ))}
      </Stack>
      <Problem error={send.error} />
      <Paper p="sm" ref={composer}>
        <Textarea
          aria-label="Message"
          placeholder="Enter sends; Shift+Enter starts a new line"
          variant="unstyled"
          autosize
          minRows={2}
          maxRows={12}
          value={question}
          onChange={({ target }) => setQuestion(target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            submit();
          }}
        />
        <Group justify="space-between" mt="xs">
          {isBuilder ? <span /> : <FilePicker files={documents} onChange={setDocuments} />}
          {send.isPending ? (
            <Button size="xs" onClick={stop}>
              Stop
            </Button>
          ) : (
            <Button size="xs" variant="filled" disabled={!question.trim()} onClick={submit}>
              Send
            </Button>
          )}
        </Group>
      </Paper>
    </Stack>
  );
}

function Said({ exchange, isOver }: { exchange: Exchange; isOver: boolean }): ReactNode {
  const { question, documents, answer, steps, usage } = exchange;
  return (
    <Stack gap="sm">
      <Paper p="sm" ml="auto" maw="85%" withBorder={false} bg="var(--mantine-primary-color-light)">
        <Text size="sm" style={{ whiteSpace: "pre-wrap" }}>
          {question}
        </Text>
        <Text size="xs" fw={600}>
          {documents.map(({ name }) => name).join(", ")}
        </Text>
      </Paper>
      <Steps steps={steps} isOver={isOver} />
      <Markdown>{answer}</Markdown>
      {!isOver && <Loader type="dots" size="sm" role="status" aria-label="Working" />}
      <Produced files={filesOf(exchange)} results={usage?.results} />
      {usage?.tool && (
        <Text size="sm">
          <PageLink to={`/tools/${usage.tool.id}`}>Open the draft of {usage.tool.name}</PageLink>
        </Text>
      )}
    </Stack>
  );
}
