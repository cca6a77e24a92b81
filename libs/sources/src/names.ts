const KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
   import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

/** What is wrong with a name for a general tool, which code must be able to import; undefined if nothing is. */
export function faultOfName(name: string): string | undefined {
  if (KEYWORDS.has(name)) return `"${name}" is a Python keyword`;
  if (/^[A-Za-z][A-Za-z0-9_]{0,199}$/.test(name)) return undefined;
  return `"${name.slice(0, 200)}" is not a tool name: use ASCII letters, digits and underscores, starting with a letter`;
}

/** A file's name without its folders and extension. */
export function stemOf(path: string): string {
  return path.replace(/^.*[/\\]/s, "").replace(/\.[^.]*$/, "");
}
