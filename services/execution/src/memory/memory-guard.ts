/** Caps the memory of one template's sandboxes, each job as a whole. */
export interface MemoryGuard extends AsyncDisposable {
  /** The host folder of cgroups that the template's spares move themselves into, if there is one. */
  readonly cgroups: string | undefined;
  /** Called before the template imports anything. */
  adopt(templatePid: number): void;
  /** Called before each fork. Returns the file, under `cgroups`, to which the spare writes itself. */
  prepare(sandboxId: number): string | undefined;
  watch(sandboxId: number, onExceeded: () => void): MemoryWatch;
}

export interface MemoryWatch extends Disposable {
  /** Since this was last asked. */
  wasExceeded(): boolean;
  lowerLimit(bytes: number): void;
}

export interface MemoryGuards extends AsyncDisposable {
  readonly kind: "cgroup" | "watchdog";
  forTemplate(): MemoryGuard;
}
