import { useDebouncedValue } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";
import { asForm, dataOf } from "@toolyard/client";
import { api, byId, useQuery } from "../api.ts";
import { type Tool, TYPING_PAUSE_MS } from "../tools/tool.ts";

export interface UploadSettings {
  description: string;
  enable_by_default: boolean;
  dependencies: string[];
  declared_secrets: string[];
}

/** A tool that is replaced keeps each setting that is left out. */
interface UploadValues extends Partial<UploadSettings> {
  name: string;
  unzip: boolean;
  replace: boolean;
  keep_prompt: boolean;
  expected_revision: number | undefined;
}

/** The general tool of this name, if there is one. It is not fetched again behind the user's back. */
export function useGeneralTool(name: string | undefined): Tool | undefined {
  const [id = ""] = useDebouncedValue(name?.trim(), TYPING_PAUSE_MS);
  const options = { enabled: id !== "", refetchOnWindowFocus: false, refetchOnReconnect: false };
  const { data, isSuccess } = useQuery("get", "/v1/agents/tools/{id}", byId(id), options);
  return isSuccess && data.tool_type === "general_code" && data.name === name?.trim() ? data : undefined;
}

export function nameOf({ name }: File): string {
  return /^([A-Za-z]\w*)\.\w+$/.exec(name)?.[1] ?? "";
}

/** Of several files, one that is refused is skipped. Without a prompt, the server drafts one for each tool. */
export async function uploadTools(
  files: File[],
  values: UploadValues,
  system_prompt: string | undefined,
): Promise<void> {
  const { dependencies, declared_secrets, name, description, ...options } = values;
  const shared = {
    ...options,
    dependencies: dependencies && JSON.stringify(dependencies),
    declared_secrets: declared_secrets && JSON.stringify(declared_secrets),
    system_prompt,
    generate_prompt: !system_prompt,
  };
  const added: string[] = [];
  const skipped: string[] = [];
  for (const file of files) {
    try {
      const result = await dataOf(
        api.POST(
          "/v1/agents/tools/upload",
          asForm({ ...shared, ...(files.length === 1 && { name, description }), file }),
        ),
      );
      added.push(...result.tools.map((tool) => tool.name));
      skipped.push(...result.skipped.map((it) => `${it.name}: ${it.reason}`));
    } catch (error) {
      if (files.length === 1) throw error;
      skipped.push(`${file.name}: ${(error as Error).message}`);
    }
  }
  if (added.length === 0) throw new Error(skipped.join("\n"));
  notifications.show({ message: `Added ${added.join(", ")}.`, color: "green" });
  if (skipped.length === 0) return;
  notifications.show({
    title: "Some files were skipped",
    message: skipped.join("\n"),
    color: "yellow",
    autoClose: false,
    style: { whiteSpace: "pre-line" },
  });
}
