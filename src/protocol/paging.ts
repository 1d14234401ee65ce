import { z } from "zod";

export const PageCursor = z.string().nullable().describe("Send it back as `page`. Null when there is no such page.");
