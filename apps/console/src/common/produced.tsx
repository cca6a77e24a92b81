/** What code has made. None of it is trusted: it is shown as text, as an image, or in a frame without scripts. */
import { Button, Group, Image, Stack, Text } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { type Answer, dataOf } from "@toolyard/client";
import { type ReactNode, useEffect, useState } from "react";
import { api, byId, downloadLink } from "../api.ts";
import { Markdown } from "./markdown.tsx";
import { Rows } from "./rows.tsx";
import { TextBlock } from "./text.tsx";

export type RichResult = NonNullable<Answer<"getExecution">["results"]>[number];
export interface NamedFile {
  id: string;
  name: string;
}

const IMAGE_TYPES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  svg: "image/svg+xml",
};
const SHOWN_IMAGES = 12;
const SHOWN_ROWS = 50;
const imageType = (name: string): string | undefined => IMAGE_TYPES[name.split(".").at(-1)?.toLowerCase() ?? ""];

export function Produced({
  files,
  results = [],
}: {
  files: NamedFile[];
  results?: RichResult[] | undefined;
}): ReactNode {
  if (files.length + results.length === 0) return null;
  const images = files.filter(({ name }) => imageType(name)).slice(0, SHOWN_IMAGES);
  return (
    <Stack gap="sm">
      {images.map((file) => (
        <Picture key={file.id} {...file} />
      ))}
      {[...results.entries()].map(([place, result]) => (
        <Result key={place} result={result} />
      ))}
      <Group gap="xs">
        {files.map(({ id, name }) => (
          <Button
            key={id}
            component="a"
            {...downloadLink(`/v1/files/${encodeURIComponent(id)}/content`)}
            size="xs"
            leftSection={<IconDownload size={14} />}
          >
            {name}
          </Button>
        ))}
      </Group>
    </Stack>
  );
}

/** The API serves files only as downloads. */
function Picture({ id, name }: NamedFile): ReactNode {
  const [source, setSource] = useState<string>();
  useEffect(() => {
    const loading = dataOf(api.GET("/v1/files/{id}/content", { ...byId(id), parseAs: "blob" })).then(
      (content) => URL.createObjectURL(new Blob([content], { type: imageType(name) })),
      () => "",
    );
    loading.then(setSource);
    return () => void loading.then(URL.revokeObjectURL);
  }, [id, name]);
  return source && <Image src={source} alt={name} w="fit-content" maw="100%" radius="md" bg="white" />;
}

function Result({ result }: { result: RichResult }): ReactNode {
  if (result.type === "image") return null;
  if (result.type === "html")
    return <iframe title="Produced HTML" className="produced-page" sandbox="" srcDoc={result.text} />;
  if (result.type === "markdown") return <Markdown>{result.text}</Markdown>;
  if (result.type !== "table") return <TextBlock label="LaTeX">{result.text}</TextBlock>;
  const rows = result.rows.slice(0, SHOWN_ROWS).map((cells, id) => ({ id, cells }));
  // With the spaces, headings stay distinct, in their order and as they are spelt.
  const columns = result.columns.map((name, index) => [
    " ".repeat(index + 1) + name,
    ({ cells }: (typeof rows)[number]) => String(cells[index] ?? ""),
  ]);
  return (
    <Stack gap={4}>
      <Rows
        label="Produced table"
        rows={rows}
        minWidth={0}
        columns={{ index: ({ id }) => result.index[id], ...Object.fromEntries(columns) }}
      />
      {result.total_rows > rows.length && (
        <Text size="xs" c="dimmed">
          The first {rows.length} of {result.total_rows} rows
        </Text>
      )}
    </Stack>
  );
}
