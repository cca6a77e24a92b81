import "@mantine/core/styles.css";
import "@mantine/dropzone/styles.css";
import "@mantine/notifications/styles.css";
import "./styles.css";
import { MantineProvider } from "@mantine/core";
import { ModalsProvider } from "@mantine/modals";
import { Notifications } from "@mantine/notifications";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { queryClient } from "./api.ts";
import { App } from "./shell/app.tsx";
import { readableColors, theme } from "./shell/theme.ts";

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <MantineProvider theme={theme} cssVariablesResolver={readableColors} defaultColorScheme="auto">
      <Router base="/console">
        <ModalsProvider>
          <Notifications position="bottom-left" />
          <App />
        </ModalsProvider>
      </Router>
    </MantineProvider>
  </QueryClientProvider>,
);
