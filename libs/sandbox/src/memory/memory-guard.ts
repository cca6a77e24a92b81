/** Caps the memory of one template's sandboxes, each as a whole. */
export interface MemoryGuard extends AsyncDisposable {
  /** The host folder of cgroups that the template's spares move themselves into, if there is one. */
  readonly cgroups: string | undefined;
  /** Called before the template imports anything. */
  adopt(templatePid: number): void;
  /** Called before each fork. Returns the file, under `cgroups`, to which the spare writes itself. */
  prepare(sandboxId: number): string | undefined;
  /** The limit, if one is given, is below the usual one. */
  watch(sandboxId: number, limitBytes: number | undefined, onExceeded: () => void): MemoryWatch;
}

export interface MemoryWatch extends Disposable {
  /** Since this was last asked. */
  wasExceeded(): boolean;
  usedBytes(): number;
}

export interface MemoryGuards extends AsyncDisposable {
  readonly kind: "cgroup" | "watchdog";
  forTemplate(): MemoryGuard;
}
