import { JSON_STRING_OR_NUMBER, MASK, type Secrets } from "./masking.ts";
import { SHORTEST_PIECE } from "./secret-pieces.ts";

/** How Pydantic writes a Decimal, a date, a time, a duration or a UUID. */
const TYPED_STRING = /^(?:[\d.:+\-eETZ]+|-?P[\d.YMWDTHS]+|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/;
const MASK_IN_A_WORD = /[\p{L}\p{N}]\*{3}|\*{3}[\p{L}\p{N}]/u;
const NUMBER = /^[\d.,-]+$/;
const COLON = /\s*:/y;

/**
 * Whether masking would do more to JSON text than hide a secret that stands in it as text. A short secret also turns up
 * by chance, in a number, a word or a key, and two keys that hold secrets can become one.
 */
export function isGarbledByMasking(json: string, secrets: Secrets): boolean {
  if (secrets.isEmpty) return false;
  const shortOnes = secrets.values.filter((value) => value.length < SHORTEST_PIECE);
  const keys = new Map<string, string>();
  for (const { 0: token, index } of json.matchAll(JSON_STRING_OR_NUMBER)) {
    const text: string = token.startsWith('"') ? JSON.parse(token) : token;
    const masked = secrets.mask(text);
    if (masked === text) continue;
    if (text === token || (masked !== MASK && TYPED_STRING.test(text))) return true;
    const byChance = shortOnes.filter((value) => text.includes(value));
    if (byChance.some((value) => NUMBER.test(value) || MASK_IN_A_WORD.test(masked))) return true;
    COLON.lastIndex = index + token.length;
    if (!COLON.test(json)) continue;
    if (byChance.length > 0 || (keys.get(masked) ?? text) !== text) return true;
    keys.set(masked, text);
  }
  return false;
}
