import { z } from "zod";
import { asJson, NOTHING, Routes } from "../../http/router.ts";
import { PREFIX } from "../dialect.ts";

const Failure = z.object({
  error: z.object({ message: z.string(), type: z.string(), code: z.string(), param: z.string().nullable() }),
});

/** Each view is type-checked against the SDK's own type, so no schema repeats that here. */
const responses = {
  "2XX": { description: "As in OpenAI's SDK." },
  "4XX": { description: "The request was refused.", content: asJson(Failure) },
  "5XX": { description: "The request failed, and may be sent again.", content: asJson(Failure) },
};

export function openAiGroup(): Routes {
  return new Routes("OpenAI's Agents API", PREFIX, { query: NOTHING, responses });
}
