import { Button, Center, Code, Group, Image, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { dataOf } from "@toolyard/client";
import { type ReactNode, useState } from "react";
import { api, queryClient, SESSION_QUERY, useAction } from "../api.ts";
import { Form } from "../common/forms.tsx";
import { forgetDrafts } from "../general-tools/jobs-tray.tsx";
import icon from "../icon.svg";
import { useSession } from "./session.ts";

export function SignIn(): ReactNode {
  const [key, setKey] = useState("");
  const lapsed = useSession();
  const signIn = useAction(async () => {
    const session = await dataOf(api.POST("/v1/session", { body: { key } }));
    // What an earlier key has seen is not this one's.
    if (session.key_id !== lapsed?.key_id) {
      queryClient.removeQueries({ queryKey: ["get"] });
      forgetDrafts();
      sessionStorage.clear();
    }
    queryClient.setQueryData(SESSION_QUERY, session);
  });
  return (
    <Center component="main" mih="100vh" p="md">
      <Paper p="xl" w={420} maw="100%">
        <Form action={signIn}>
          <Group gap="sm">
            <Image src={icon} w={32} alt="" />
            <Title>Sign in to Toolyard</Title>
          </Group>
          {lapsed && (
            <Text size="sm">
              Your session has ended, or another tab has signed in with another key. Sign in with the same key to go on
              where you were.
            </Text>
          )}
          <PasswordInput
            label="API key"
            autoFocus
            required
            value={key}
            onChange={({ target }) => setKey(target.value)}
            error={signIn.error?.message}
          />
          <Button type="submit" variant="filled" loading={signIn.isPending}>
            Sign in
          </Button>
          <Stack gap={4}>
            <Text size="sm" c="dimmed">
              The first start shows the admin key, and keeps it in the data folder:
            </Text>
            <Code>~/.local/share/toolyard/admin-key</Code>
          </Stack>
        </Form>
      </Paper>
    </Center>
  );
}
