import { anthropic } from "./anthropic.ts";
import { compat } from "./compat.ts";
import { google } from "./google.ts";
import { openai } from "./openai.ts";

export const WIRES = { anthropic, openai, google, compat };
export type ProviderKind = keyof typeof WIRES;
