/** OpenAI's list envelope. Its clients page on until `has_more` is false. */
import { z } from "zod";

export interface Page<Item> {
  object: "list";
  data: Item[];
  first_id: string | null;
  last_id: string | null;
  has_more: boolean;
}

export function pageSchema<Item extends z.ZodType>(item: Item): z.ZodType<Page<z.output<Item>>, Page<z.input<Item>>> {
  const id = z.string().nullable();
  return z.object({ object: z.literal("list"), data: z.array(item), first_id: id, last_id: id, has_more: z.boolean() });
}

/** SLNG's lists are bare arrays, paged by these. */
export const offsetPageSchema = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(200),
  offset: z.coerce.number().int().min(0).max(1e6).default(0),
});

export function toPage<Item extends { id: string }>(data: Item[], has_more: boolean): Page<Item> {
  return { object: "list", data, first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null, has_more };
}
