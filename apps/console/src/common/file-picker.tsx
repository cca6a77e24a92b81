import { Button, FileButton, Group, Pill } from "@mantine/core";
import { IconPaperclip } from "@tabler/icons-react";
import { asForm, dataOf } from "@toolyard/client";
import { type ReactNode, useRef } from "react";
import { api, useAction } from "../api.ts";
import { Problem } from "./page.tsx";
import type { NamedFile } from "./produced.tsx";

/** Uploads each file as it is picked. One of the same name takes the other's place. */
export function FilePicker({
  files,
  onChange,
}: {
  files: NamedFile[];
  onChange: (files: NamedFile[]) => void;
}): ReactNode {
  const reset = useRef<() => void>(null);
  const upload = useAction(async (picked: File[]) => {
    reset.current?.();
    const sent = await Promise.all(picked.map((file) => dataOf(api.POST("/v1/files", asForm({ file })))));
    const added = sent.map(({ id, filename }) => ({ id, name: filename }));
    onChange([...files.filter(({ name }) => !added.some((it) => it.name === name)), ...added]);
  });
  return (
    <Group gap="xs">
      <FileButton multiple resetRef={reset} onChange={upload.mutate} inputProps={{ "aria-label": "Files to add" }}>
        {(props) => (
          <Button {...props} size="xs" leftSection={<IconPaperclip size={14} />} loading={upload.isPending}>
            Add files
          </Button>
        )}
      </FileButton>
      {files.map(({ id, name }) => (
        <Pill
          key={id}
          withRemoveButton
          onRemove={() => onChange(files.filter((it) => it.id !== id))}
          removeButtonProps={{ "aria-label": `Remove ${name}`, "aria-hidden": false, tabIndex: 0 }}
        >
          {name}
        </Pill>
      ))}
      <Problem error={upload.error} />
    </Group>
  );
}
