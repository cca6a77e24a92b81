const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** From ISO 8601, or from seconds since 1970. */
export function formatTime(time: string | number | null | undefined, ifNone = ""): string {
  return time ? dates.format(new Date(typeof time === "number" ? time * 1000 : time)) : ifNone;
}

export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

export function formatSize(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

/** Zero unless both are known. */
export function millisecondsBetween(start: string | null, end: string | null): number {
  return start && end ? Math.max(0, Date.parse(end) - Date.parse(start)) : 0;
}
