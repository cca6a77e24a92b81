import { Button, Group, Stack, Text } from "@mantine/core";
import { modals } from "@mantine/modals";
import { ToolyardApiError } from "@toolyard/client";
import { type ChangeEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { type Action, useAction } from "../api.ts";
import { Problem } from "./page.tsx";

export function Form({
  action,
  children,
}: {
  action: Pick<Action, "mutate" | "isPending">;
  children: ReactNode;
}): ReactNode {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        if (!action.isPending) action.mutate();
      }}
    >
      <Stack gap="sm">{children}</Stack>
    </form>
  );
}

/** What the API has said against one field of a request. */
export function faultOf(error: unknown, field: string): string | undefined {
  if (!(error instanceof ToolyardApiError)) return undefined;
  const isField = (path?: string | null): boolean =>
    !!path && `${path.replace(/^code\./, "")}.`.replace("[", ".").startsWith(`${field}.`);
  const { fields, param } = error.details;
  return fields?.find(({ path }) => isField(path))?.message ?? (isField(param) ? error.message : undefined);
}

export interface Fields<Values> {
  values: Values;
  /** The values that the user has set. */
  edits: Partial<Values>;
  /** Those of them that differ from what is saved. */
  changes: Partial<Values>;
  isChanged: boolean;
  set(changes: Partial<Values>): void;
  /** Drops the edits that are among these values, which have been saved. */
  forget(sent: Values): void;
  /** The props of an input, with the field's own error. */
  bind<Name extends keyof Values & string>(
    name: Name,
  ): { value: Values[Name]; onChange(given: unknown): void; error: string | undefined };
  /** The error, unless it stands beside a field. */
  problem: ReactNode;
}

/** Each value follows `saved` until the user edits it. */
export function useFields<Values extends object>(saved: Values, error?: unknown): Fields<Values> {
  const [edits, setEdits] = useState<Partial<Values>>({});
  const values = { ...saved, ...edits };
  const set = (changes: Partial<Values>): void => setEdits((before) => ({ ...before, ...changes }));
  const changed = Object.entries(edits).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(saved[name as keyof Values]),
  );
  return {
    values,
    edits,
    changes: Object.fromEntries(changed) as Partial<Values>,
    isChanged: changed.length > 0,
    set,
    forget: (sent) =>
      setEdits(
        (before) =>
          Object.fromEntries(
            Object.entries(before).filter(([name, value]) => value !== sent[name as keyof Values]),
          ) as Partial<Values>,
      ),
    bind: (name) => ({
      value: values[name],
      onChange: (given) =>
        set({ [name]: (given as ChangeEvent<HTMLInputElement> | null)?.target?.value ?? given } as Partial<Values>),
      error: faultOf(error, name),
    }),
    problem: !Object.keys(saved).some((name) => faultOf(error, name)) && <Problem error={error} />,
  };
}

/** The revision that unsaved edits began from, though the page may since have fetched a newer one. */
export function useEditedRevision(revision: number, isChanged: boolean): { current: number } {
  const edited = useRef(revision);
  if (!isChanged) edited.current = revision;
  return edited;
}

export function useWarningBeforeLeaving(hasUnsavedWork: boolean): void {
  useEffect(() => {
    if (!hasUnsavedWork) return undefined;
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    window.addEventListener("beforeunload", (event) => event.preventDefault(), options);
    const mayLeave = (): boolean => window.confirm("Leave without saving your changes?");
    // Back and Forward unload nothing. Older browsers have no way to stop them.
    window.navigation?.addEventListener(
      "navigate",
      (event) => {
        const isLeaving = event.navigationType === "traverse" && event.destination.sameDocument;
        if (isLeaving && event.cancelable && !mayLeave()) event.preventDefault();
      },
      options,
    );
    window.addEventListener(
      "click",
      (event) => {
        const isLeaving = (event.target as Element).closest('a[href^="/console"]');
        if (!isLeaving || mayLeave()) return;
        event.preventDefault();
        event.stopPropagation();
      },
      options,
    );
    return () => listening.abort();
  }, [hasUnsavedWork]);
}

export function Submit({
  action,
  disabled,
  children,
}: {
  action: Pick<Action, "isPending">;
  disabled?: boolean;
  children: ReactNode;
}): ReactNode {
  return (
    <Group justify="end">
      <Button type="submit" variant="filled" loading={action.isPending} disabled={disabled}>
        {children}
      </Button>
    </Group>
  );
}

interface Question {
  verb: string;
  name: string;
  consequence: string;
  act(): Promise<unknown>;
}

export function confirmFirst(question: Question): void {
  modals.open({ title: `${question.verb} ${question.name}?`, children: <Confirmation {...question} /> });
}

function Confirmation({ verb, consequence, act }: Question): ReactNode {
  const action = useAction(() => act().then(() => modals.closeAll()));
  return (
    <Stack>
      <Text size="sm">{consequence}</Text>
      <Problem error={action.error} />
      <Group justify="end">
        <Button onClick={() => modals.closeAll()}>Keep</Button>
        <Button variant="filled" color="red" loading={action.isPending} onClick={() => action.mutate()}>
          {verb}
        </Button>
      </Group>
    </Stack>
  );
}
