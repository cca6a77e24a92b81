import { Group, Menu, NativeSelect, Stack } from "@mantine/core";
import type { Answer } from "@toolyard/client";
import type { ReactNode } from "react";
import { api, byId, useAction, useQuery } from "../api.ts";
import { Editor } from "../common/editor.tsx";
import { formatTime } from "../common/format.ts";
import { confirmFirst, useFields } from "../common/forms.tsx";
import { Empty, Loaded, Problem, Section, Status } from "../common/page.tsx";
import { RowMenu, Rows } from "../common/rows.tsx";
import type { Tool } from "./tool.ts";

const DRAFT = "Draft";
const VERSION = "/v1/agents/tools/{id}/versions/{version}";

export function Versions({ tool }: { tool: Tool }): ReactNode {
  const { id } = tool;
  const query = useQuery("get", "/v1/agents/tools/{id}/versions", byId(id));
  const makeLive = useAction((version: number) =>
    api.POST("/v1/agents/tools/{id}/rollback", { ...byId(id), body: { version } }),
  );
  const menuOf = (version: number, isLive: boolean): ReactNode => {
    const options = { params: { path: { id, version } } };
    const name = `version ${version}`;
    return (
      <RowMenu name={name}>
        {!isLive && <Menu.Item onClick={() => makeLive.mutate(version)}>Make live</Menu.Item>}
        <Menu.Item
          onClick={() =>
            confirmFirst({
              verb: "Restore",
              name,
              consequence: "It replaces the draft.",
              act: () =>
                api.POST(`${VERSION}/restore`, {
                  params: { ...options.params, query: { expected_revision: tool.revision } },
                }),
            })
          }
        >
          Restore as the draft
        </Menu.Item>
        {!isLive && (
          <Menu.Item
            onClick={() =>
              confirmFirst({
                verb: "Delete",
                name,
                consequence: "This cannot be undone.",
                act: () => api.DELETE(VERSION, options),
              })
            }
          >
            Delete
          </Menu.Item>
        )}
      </RowMenu>
    );
  };
  return (
    <Loaded query={query}>
      {(versions) => (
        <Stack>
          <Problem error={makeLive.error} />
          <Rows
            label="Versions"
            rows={versions.map((it) => ({ ...it, id: it.version_number }))}
            empty={
              <Empty title="No versions yet">Publishing the draft makes the first. A version never changes.</Empty>
            }
            columns={{
              version: (it) => (
                <Group gap="xs">
                  {it.id} {it.is_live && <Status>Live</Status>}
                </Group>
              ),
              published: (it) => formatTime(it.published_at),
              by: (it) => it.published_by,
              actions: (it) => menuOf(it.id, it.is_live),
            }}
          />
          {versions.length > 0 && <Differences tool={tool} numbers={versions.map((it) => String(it.version_number))} />}
        </Stack>
      )}
    </Loaded>
  );
}

function Differences({ tool, numbers }: { tool: Tool; numbers: string[] }): ReactNode {
  const choices = [DRAFT, ...numbers];
  const [to = DRAFT, from = DRAFT] = tool.is_current_version && numbers.length > 1 ? numbers : choices;
  const { values, bind } = useFields({ from, to });
  const [before, after] = [useText(tool, values.from), useText(tool, values.to)];
  return (
    <Section title="Differences">
      <Group>
        <NativeSelect label="From" data={choices} {...bind("from")} />
        <NativeSelect label="To" data={choices} {...bind("to")} />
      </Group>
      {before && after && (
        <Editor
          key={before + after}
          label={before === after ? "They are the same" : "Changes"}
          original={before}
          value={after}
          isPython={false}
        />
      )}
    </Section>
  );
}

/** All that a version holds, as one text to compare. */
function useText(tool: Tool, choice: string): string | undefined {
  const { data } = useQuery(
    "get",
    VERSION,
    { params: { path: { id: tool.id, version: Number(choice) } } },
    { enabled: choice !== DRAFT },
  );
  const content: Tool | Answer<"getVersion">["snapshot_json"] | undefined =
    choice === DRAFT ? tool : data?.snapshot_json;
  if (!content) return undefined;
  const { description, dependencies, declared_secrets, argument_defaults, system_prompt, code_src } = content;
  const settings = Object.entries({ description, dependencies, declared_secrets, argument_defaults }).map(
    ([name, value]) => `${name}: ${JSON.stringify(value)}`,
  );
  const code = code_src ?? `The code is not shown. Its hash is ${(choice === DRAFT ? tool : data)?.content_hash}.`;
  return [settings.join("\n"), system_prompt, code].filter(Boolean).join("\n\n");
}
