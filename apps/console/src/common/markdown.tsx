import { Typography } from "@mantine/core";
import type { ReactNode } from "react";
import Renderer, { type Components } from "react-markdown";
import tables from "remark-gfm";
import { TextBlock } from "./text.tsx";

/** HTML in it stays text, and an image is never fetched: its address could carry data away. */
const components: Components = {
  img: ({ alt }) => alt,
  a: ({ href, children }) =>
    href?.match(/^https?:/) ? (
      <a href={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      children
    ),
  pre: ({ children }) => (
    <TextBlock label="Code" hideLabel>
      {String((children as { props: { children?: string } }).props.children ?? "")}
    </TextBlock>
  ),
};

export function Markdown({ children }: { children: string }): ReactNode {
  return (
    <Typography fz="sm">
      <Renderer remarkPlugins={[tables]} components={components}>
        {children}
      </Renderer>
    </Typography>
  );
}
