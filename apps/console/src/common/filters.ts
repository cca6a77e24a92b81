import type { ChangeEvent } from "react";
import { useSearchParams } from "wouter";

export interface Filters<Name extends string> {
  /** Empty for a filter that is not set. */
  values: Record<Name, string>;
  isFiltered: boolean;
  set(changes: Partial<Record<Name, string>>): void;
  bind(name: Name): { value: string; onChange(given: string | ChangeEvent<{ value: string }>): void };
}

/** A list's filters live in the address, so that they last through Back and a reload, and can be shared. */
export function useFilters<Name extends string>(...names: Name[]): Filters<Name> {
  const [search, setSearch] = useSearchParams();
  const values = Object.fromEntries(names.map((name) => [name, search.get(name) ?? ""])) as Record<Name, string>;
  const set = (changes: object): void =>
    setSearch(
      Object.entries<string>({ ...values, ...changes }).filter(([, value]) => value),
      { replace: true },
    );
  return {
    values,
    isFiltered: names.some((name) => values[name]),
    set,
    bind: (name) => ({
      value: values[name],
      onChange: (given) => set({ [name]: typeof given === "string" ? given : given.currentTarget.value }),
    }),
  };
}
