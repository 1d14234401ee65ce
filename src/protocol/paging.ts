import { z } from "zod";

export interface Page<Item> {
  data: Item[];
  next_page: string | null;
  prev_page: string | null;
}

export const PageCursor = z.string().nullable().describe("Send it back as `page`. Null when there is no such page.");
