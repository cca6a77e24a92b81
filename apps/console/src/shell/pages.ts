import {
  IconApi,
  IconBox,
  IconHistory,
  IconKey,
  IconListDetails,
  IconLock,
  IconMessages,
  IconRobot,
  IconServer2,
  IconTerminal2,
  type TablerIcon,
} from "@tabler/icons-react";
import { type ComponentType, lazy } from "react";

export interface Page {
  path: string;
  component: ComponentType;
  /** Any one of these will do. */
  scopes: string[];
  link?: { label: string; icon: TablerIcon };
}

const RUNNERS = ["execute", "chat"];
const CONFIGURE = ["configure"];

export const ReferencePage = lazy(() => import("../reference/reference-page.tsx"));

export const PAGES: Page[] = [
  {
    path: "/tools",
    component: lazy(() => import("../tools/tools-page.tsx")),
    scopes: CONFIGURE,
    link: { label: "Tools", icon: IconBox },
  },
  { path: "/add-general-tool", component: lazy(() => import("../general-tools/add-page.tsx")), scopes: CONFIGURE },
  { path: "/tools/:id", component: lazy(() => import("../tools/tool-page.tsx")), scopes: CONFIGURE },
  {
    path: "/playground",
    component: lazy(() => import("../playground/playground-page.tsx")),
    scopes: ["execute"],
    link: { label: "Playground", icon: IconTerminal2 },
  },
  {
    path: "/chat",
    component: lazy(() => import("../chat/chat-page.tsx")),
    scopes: ["chat"],
    link: { label: "Chat", icon: IconMessages },
  },
  {
    path: "/agents",
    component: lazy(() => import("../agents/agents-page.tsx")),
    scopes: CONFIGURE,
    link: { label: "Agents", icon: IconRobot },
  },
  { path: "/agents/:id", component: lazy(() => import("../agents/agent-page.tsx")), scopes: CONFIGURE },
  {
    path: "/vault",
    component: lazy(() => import("../vault/vault-page.tsx")),
    scopes: CONFIGURE,
    link: { label: "Vault", icon: IconLock },
  },
  {
    path: "/executions",
    component: lazy(() => import("../executions/executions-page.tsx")),
    scopes: RUNNERS,
    link: { label: "Executions", icon: IconListDetails },
  },
  { path: "/executions/:id", component: lazy(() => import("../executions/execution-page.tsx")), scopes: RUNNERS },
  {
    path: "/pools",
    component: lazy(() => import("../pools/pools-page.tsx")),
    scopes: ["execute", "configure", "admin"],
    link: { label: "Pools", icon: IconServer2 },
  },
  {
    path: "/keys",
    component: lazy(() => import("../keys/keys-page.tsx")),
    scopes: ["admin"],
    link: { label: "Keys", icon: IconKey },
  },
  {
    path: "/audit",
    component: lazy(() => import("../audit/audit-page.tsx")),
    scopes: ["admin"],
    link: { label: "Audit trail", icon: IconHistory },
  },
  {
    path: "/api",
    component: ReferencePage,
    scopes: [...RUNNERS, ...CONFIGURE, "admin"],
    link: { label: "API reference", icon: IconApi },
  },
];
