import {
  ActionIcon,
  AppShell,
  Burger,
  Button,
  Container,
  Group,
  Image,
  NavLink,
  Text,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { modals } from "@mantine/modals";
import { IconMoon, IconSun } from "@tabler/icons-react";
import { type ReactNode, Suspense, useEffect } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { api, queryClient, SESSION_QUERY, type Session, useAction } from "../api.ts";
import { Empty, Page } from "../common/page.tsx";
import { forgetDrafts, JobsTray } from "../general-tools/jobs-tray.tsx";
import icon from "../icon.svg";
import { PageBoundary } from "./page-boundary.tsx";
import { PAGES, ReferencePage } from "./pages.ts";
import { useSession } from "./session.ts";
import { SignIn } from "./sign-in.tsx";

export function App(): ReactNode {
  const session = useSession();
  const [location] = useLocation();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a dialog belongs to the page and the key that opened it
  useEffect(() => modals.closeAll, [location, session]);
  if (session === undefined) return null;
  if (session) {
    // The page stays mounted while its user signs in again, so that it keeps unsaved edits.
    return (
      <>
        {session.hasLapsed && <SignIn />}
        <div hidden={session.hasLapsed}>
          <Shell key={session.key_id} session={session} />
        </div>
      </>
    );
  }
  if (location !== "/api") return <SignIn />;
  return (
    <Container component="main" size="lg" py="md">
      <Suspense>
        <ReferencePage />
      </Suspense>
    </Container>
  );
}

function Shell({ session }: { session: Session }): ReactNode {
  const [isMenuOpen, menu] = useDisclosure();
  const [location] = useLocation();
  const isDark = useComputedColorScheme() === "dark";
  const { setColorScheme } = useMantineColorScheme();
  const pages = PAGES.filter(({ scopes }) => scopes.some((scope) => session.scopes.includes(scope)));
  const signOut = useAction(async () => {
    await api.DELETE("/v1/session");
    forgetDrafts();
    sessionStorage.clear();
    queryClient.setQueryData(SESSION_QUERY, null);
  });

  return (
    <AppShell
      header={{ height: 56 }}
      navbar={{ width: 200, breakpoint: "sm", collapsed: { mobile: !isMenuOpen } }}
      padding="lg"
    >
      <AppShell.Header>
        <Group h="100%" px="md" gap="xs" wrap="nowrap">
          <Burger opened={isMenuOpen} onClick={menu.toggle} hiddenFrom="sm" size="sm" aria-label="Menu" />
          <Image src={icon} w={26} alt="" />
          <Text fw={700} mr="auto">
            Toolyard
          </Text>
          <Text size="sm" c="dimmed" visibleFrom="sm" truncate>
            {session.name} in {session.workspace}
          </Text>
          <JobsTray />
          <ActionIcon
            variant="default"
            size={30}
            aria-label={isDark ? "Use the light theme" : "Use the dark theme"}
            onClick={() => setColorScheme(isDark ? "light" : "dark")}
          >
            {isDark ? <IconSun size={16} /> : <IconMoon size={16} />}
          </ActionIcon>
          <Button size="xs" onClick={() => signOut.mutate()}>
            Sign out
          </Button>
        </Group>
      </AppShell.Header>
      <AppShell.Navbar p="xs" visibleFrom={isMenuOpen ? undefined : "sm"}>
        {pages.map(
          ({ path, link }) =>
            link && (
              <NavLink
                key={path}
                component={Link}
                href={path}
                label={link.label}
                leftSection={<link.icon size={18} />}
                aria-current={location.startsWith(path) ? "page" : undefined}
                onClick={menu.close}
                bdrs="md"
              />
            ),
        )}
      </AppShell.Navbar>
      <AppShell.Main>
        <Container size={1240} p={0}>
          <Suspense>
            <Switch>
              {pages.map(({ path, component: Content }) => (
                <Route key={path} path={path}>
                  <PageBoundary key={location}>
                    <Content />
                  </PageBoundary>
                </Route>
              ))}
              <Route path="/">
                <Redirect to={pages[0]?.path ?? "/api"} replace />
              </Route>
              <Route>
                <Page title="Not found">
                  <Empty title="There is no such page">It may need a key with another scope.</Empty>
                </Page>
              </Route>
            </Switch>
          </Suspense>
        </Container>
      </AppShell.Main>
    </AppShell>
  );
}
