import { Alert, Checkbox, Grid, Input, SegmentedControl, Stack, Text, TextInput } from "@mantine/core";
import { Dropzone } from "@mantine/dropzone";
import { IconUpload } from "@tabler/icons-react";
import { type ReactNode, useRef } from "react";
import { useLocation } from "wouter";
import { useAction } from "../api.ts";
import { Editor } from "../common/editor.tsx";
import { Form, faultOf, Submit, useFields, useWarningBeforeLeaving } from "../common/forms.tsx";
import { Page } from "../common/page.tsx";
import { PinsAndSecrets } from "../tools/settings.tsx";
import { PromptField, usePrompt } from "./prompt-field.tsx";
import { nameOf, type UploadSettings, uploadTools, useGeneralTool } from "./upload.ts";

const [UPLOAD, PASTE] = ["Upload files", "Paste code"];
const NO_SOURCE = { mode: UPLOAD, file: [] as File[], code: "", name: "", unzip: false, replace: false };
const NO_SETTINGS: UploadSettings = {
  description: "",
  enable_by_default: false,
  dependencies: [],
  declared_secrets: [],
};

function settingsOf({
  description,
  enable_by_default,
  dependencies,
  declared_secrets,
}: UploadSettings): UploadSettings {
  return { description, enable_by_default, dependencies, declared_secrets };
}

export default function AddGeneralToolPage(): ReactNode {
  const [, go] = useLocation();
  const prompt = usePrompt();
  const draftedName = useRef("");
  const add = useAction(async (): Promise<void> => {
    const replacing = { replace, keep_prompt: isSeveral || !prompt.isChosen, expected_revision: replaced?.revision };
    await uploadTools(files, { ...settings.edits, name, unzip, ...replacing }, isSeveral ? undefined : prompt.text);
    go("/tools");
  });
  const fields = useFields(NO_SOURCE, add.error);
  const { bind, set } = fields;
  const { mode, file: picked, code, name, replace } = fields.values;
  const files = mode === UPLOAD ? picked : code.trim() ? [new File([code], `${name || "tool"}.py`)] : [];
  const hasZip = files.some((it) => /\.zip$/i.test(it.name));
  const unzip = hasZip && fields.values.unzip;
  const isSeveral = files.length > 1 || unzip;
  const replaced = useGeneralTool(replace && !isSeveral ? name : undefined);
  const settings = useFields(replaced ? settingsOf(replaced) : NO_SETTINGS, add.error);
  const { description, enable_by_default } = settings.values;
  const keptPrompt = prompt.isChosen ? undefined : replaced?.system_prompt;
  const hasPrompt = isSeveral || keptPrompt !== undefined || prompt.text.trim() !== "";
  const source = files[0] && { file: files[0], name, description };
  useWarningBeforeLeaving(!!code || !!prompt.text);

  function draftFrom([file, ...others]: File[], forName: string, isUnzipped: boolean): void {
    draftedName.current = forName;
    if (file && others.length === 0 && !isUnzipped && mode === UPLOAD)
      prompt.refresh({ file, name: forName, description });
    else prompt.cancel();
  }

  function pick(dropped: File[]): void {
    const isOwnName = name !== "" && (!picked[0] || name !== nameOf(picked[0]));
    const next = isOwnName || !dropped[0] ? name : nameOf(dropped[0]);
    set({ file: dropped, name: next, unzip: false });
    draftFrom(dropped, next, false);
  }

  return (
    <Page title="Add a general tool" about="A Python file or a ZIP, with a function that an agent's code can import.">
      <Form action={add}>
        <Grid>
          <Grid.Col span={{ base: 12, md: 6 }}>
            <Stack gap="sm">
              <SegmentedControl
                aria-label="Source"
                data={[UPLOAD, PASTE]}
                value={mode}
                onChange={bind("mode").onChange}
              />
              {mode === PASTE ? (
                <Editor label="Code" {...bind("code")} error={bind("file").error} />
              ) : (
                <Input.Wrapper error={bind("file").error} inputWrapperOrder={["input", "error"]}>
                  <Dropzone onDrop={pick} inputProps={{ "aria-label": "Tool files" }} p="xl" mb={4}>
                    <Stack align="center" gap={4}>
                      <IconUpload size={28} />
                      <Text fw={500}>
                        {picked.map((it) => it.name).join(", ") || "Drop a .py or a .zip here, or click to choose"}
                      </Text>
                      <Text size="xs" c="dimmed">
                        Up to 20 MB. Of several files, each becomes a tool.
                      </Text>
                    </Stack>
                  </Dropzone>
                </Input.Wrapper>
              )}
              {files.length <= 1 && (
                <>
                  <TextInput
                    label="Tool name"
                    description="The name of its main function."
                    required={!unzip}
                    {...bind("name")}
                    onBlur={() => name !== draftedName.current && draftFrom(files, name, unzip)}
                  />
                  <TextInput label="Description" {...settings.bind("description")} />
                </>
              )}
              {hasZip && (
                <Checkbox
                  label="Unzip"
                  description="Each file at the top of the archive becomes a tool."
                  checked={unzip}
                  onChange={({ target: { checked } }) => {
                    set({ unzip: checked, ...(checked && picked[0] && name === nameOf(picked[0]) && { name: "" }) });
                    draftFrom(files, name, checked);
                  }}
                />
              )}
              <Checkbox
                label="Replace a tool of the same name"
                description="That tool gets a new version, and keeps what you do not change here."
                checked={replace}
                onChange={({ target }) => set({ replace: target.checked })}
              />
              <Checkbox
                label="Enable by default"
                description="Every agent chat of the workspace gets it."
                checked={enable_by_default}
                onChange={({ target }) => settings.set({ enable_by_default: target.checked })}
              />
              <PinsAndSecrets fields={settings} />
            </Stack>
          </Grid.Col>
          <Grid.Col span={{ base: 12, md: 6 }}>
            {isSeveral ? (
              <Alert>Each new tool gets a system prompt drafted for it, which you can edit afterwards.</Alert>
            ) : (
              <PromptField
                prompt={prompt}
                kept={keptPrompt}
                source={source}
                error={faultOf(add.error, "system_prompt")}
              />
            )}
          </Grid.Col>
        </Grid>
        {settings.problem && fields.problem}
        <Submit action={add} disabled={files.length === 0 || !hasPrompt || (!isSeveral && prompt.isGenerating)}>
          {isSeveral ? "Add tools" : "Add tool"}
        </Submit>
      </Form>
    </Page>
  );
}
