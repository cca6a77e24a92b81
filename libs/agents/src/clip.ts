/** Shortens a text for a model. Errors come last, so the end is kept as well as the start. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const half = Math.ceil(length / 2);
  return `${text.slice(0, half)}\n[${text.length - 2 * half} characters left out]\n${text.slice(-half)}`.toWellFormed();
}
