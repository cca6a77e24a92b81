import { python } from "@codemirror/lang-python";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { unifiedMergeView } from "@codemirror/merge";
import { oneDarkHighlightStyle, oneDarkTheme } from "@codemirror/theme-one-dark";
import { EditorView } from "@codemirror/view";
import { Input, useComputedColorScheme } from "@mantine/core";
import CodeMirror from "@uiw/react-codemirror";
import { type ReactNode, useMemo } from "react";

// One Dark's comments and gutter are too faint to read.
const DARK = [
  EditorView.theme(
    { "&, .cm-gutters": { backgroundColor: "#1a1b1e" }, ".cm-gutters": { color: "#a9a9a9" } },
    { dark: true },
  ),
  oneDarkTheme,
  syntaxHighlighting(
    HighlightStyle.define(
      oneDarkHighlightStyle.specs.map((it) => (it.color === "#7d8799" ? { ...it, color: "#a0aabb" } : it)),
    ),
  ),
];
const SET_UP = { foldGutter: false, highlightActiveLine: false, highlightActiveLineGutter: false, tabSize: 4 };

interface EditorProps {
  label: string;
  value: string;
  /** Without it, the text cannot be edited. */
  onChange?: (text: string) => void;
  /** Shows what has changed since this text. */
  original?: string;
  isPython?: boolean;
  error?: string | undefined;
}

export function Editor({ label, value, onChange, original, isPython = true, error }: EditorProps): ReactNode {
  const isDark = useComputedColorScheme() === "dark";
  const extensions = useMemo(
    () => [
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      EditorView.lineWrapping,
      isPython ? python() : [],
      original === undefined
        ? []
        : unifiedMergeView({ original, mergeControls: false, syntaxHighlightDeletions: false, collapseUnchanged: {} }),
    ],
    [label, isPython, original],
  );
  return (
    <Input.Wrapper
      label={label}
      labelElement="div"
      description={onChange && "Tab indents. Escape, then Tab, leaves the editor."}
      inputWrapperOrder={["label", "input", "error", "description"]}
      error={error}
      miw={0}
    >
      <CodeMirror
        value={value}
        onChange={onChange}
        readOnly={!onChange}
        indentWithTab={!!onChange}
        theme={isDark ? DARK : "light"}
        extensions={extensions}
        basicSetup={SET_UP}
        minHeight={onChange && "16rem"}
        maxHeight="36rem"
        style={{ margin: "4px 0" }}
      />
    </Input.Wrapper>
  );
}
