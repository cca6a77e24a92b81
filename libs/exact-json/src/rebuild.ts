/** Builds the value of a valid JSON text. A reviver for JSON.parse would take ten times as long, and cannot order keys. */
export function rebuild(
  text: string,
  makeNumber: (written: string) => unknown,
  makeObject: (entries: [string, unknown][]) => unknown,
): unknown {
  let at = 0;

  /** Moves to the next character that is not a blank or a separator. */
  function next(): string {
    while (SKIPPED.has(text.charAt(at))) at++;
    return text.charAt(at);
  }

  function readString(): string {
    const start = at++;
    while (text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
    // A slice would keep the whole text in memory.
    return JSON.parse(text.slice(start, ++at));
  }

  function readItems<Item>(closing: string, readItem: () => Item): Item[] {
    const items: Item[] = [];
    for (at++; next() !== closing; ) items.push(readItem());
    at++;
    return items;
  }

  const readEntry = (): [string, unknown] => [readString(), readValue()];

  function readValue(): unknown {
    const first = next();
    if (first === '"') return readString();
    if (first === "[") return readItems("]", readValue);
    if (first === "{") return makeObject(readItems("}", readEntry));
    const start = at;
    WORD.lastIndex = at;
    WORD.test(text);
    at = WORD.lastIndex;
    const written = text.slice(start, at);
    return first >= "a" ? JSON.parse(written) : makeNumber(written);
  }

  return readValue();
}

const SKIPPED = new Set(" \t\r\n,:");
/** A number, `true`, `false` or `null`. */
const WORD = /[\w.+-]+/y;
