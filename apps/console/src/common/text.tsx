import { Button, Stack, Text } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import type { ReactNode } from "react";

/** Megabytes of text would stall the page. */
const SHOWN_LENGTH = 200_000;

export function TextBlock({
  label,
  hideLabel,
  children,
}: {
  label: string;
  hideLabel?: boolean;
  children: string;
}): ReactNode {
  const left = children.length - SHOWN_LENGTH;
  return (
    <Stack gap={4} miw={0}>
      {!hideLabel && (
        <Text size="xs" fw={600} c="dimmed">
          {label}
        </Text>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which takes the focus */}
      <figure className="text-block" tabIndex={0} aria-label={label}>
        {left > 0 ? `[The first ${left} characters are not shown.]\n${children.slice(left)}` : children}
      </figure>
    </Stack>
  );
}

export function Copy({ text, children }: { text: string; children: string }): ReactNode {
  const { copy, copied, error } = useClipboard();
  return (
    <Button size="xs" onClick={() => copy(text)}>
      {copied ? "Copied" : error ? "Select the text to copy it" : children}
    </Button>
  );
}
