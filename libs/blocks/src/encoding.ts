/** Files that name their own encoding. The command line loads this alone, so it imports nothing. */

/** Python reads this from a comment on the first line, or on the second if the first holds no code. */
const CODING_LINE = /^((?:[ \t\f]*(?:#.*)?\r?\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)/;
const XML_DECLARATION = /^(<\?xml\s[^>]*?encoding=["'])([-\w.]+)/;
const NOT_ASCII = /[^\0-\x7f]/;

export function codingOf(python: string): string | undefined {
  return CODING_LINE.exec(python)?.[2];
}

/** A block is text and is saved as UTF-8, so a line that names another encoding would have it misread. */
export function declaredAsUtf8(code: string, isPython: boolean): string {
  const declaration = isPython ? CODING_LINE : XML_DECLARATION;
  const named = declaration.exec(code)?.[2];
  return !named || /^utf-?8$/i.test(named) || !NOT_ASCII.test(code) ? code : code.replace(declaration, "$1utf-8");
}
