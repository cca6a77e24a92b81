import { type CSSVariablesResolver, createTheme } from "@mantine/core";

export const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: 8,
  defaultRadius: "md",
  cursorType: "pointer",
  respectReducedMotion: true,
  headings: { sizes: { h1: { fontSize: "1.5rem" }, h2: { fontSize: "1.1rem" }, h3: { fontSize: "1rem" } } },
  components: {
    Badge: {
      defaultProps: { variant: "light", tt: "none" },
      styles: { root: { flexShrink: 0 }, label: { overflow: "visible" } },
    },
    CloseButton: { defaultProps: { "aria-label": "Close" } },
    Notification: { styles: { description: { color: "var(--mantine-color-text)" } } },
    Paper: { defaultProps: { withBorder: true } },
    Button: { defaultProps: { variant: "default" } },
  },
});

/** The library's own muted colours fall short of WCAG's contrast. */
export const readableColors: CSSVariablesResolver = ({ colors }) => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#5c636a",
    "--mantine-color-placeholder": "#6c737a",
    "--mantine-color-error": colors.red[9],
    "--mantine-color-red-filled": colors.red[9],
    "--mantine-color-red-light-color": "#a61e1e",
    "--mantine-color-indigo-light-color": "#263a9e",
    "--mantine-color-green-light-color": "#1b6430",
    "--mantine-color-yellow-light-color": "#7a4a00",
  },
  dark: {
    "--mantine-color-dimmed": "#a9a9a9",
    "--mantine-color-placeholder": "#9a9a9a",
    "--mantine-color-error": colors.red[4],
    "--mantine-color-red-filled": colors.red[9],
    "--mantine-color-anchor": colors.indigo[3],
  },
});
