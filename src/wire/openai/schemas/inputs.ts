import { z } from "zod";
import { base64Problem } from "../../../core/media/signatures.ts";
import { LIMITS } from "../../../limits.ts";
import { modelNameProblem } from "../../../models/names.ts";
import { notSupported, otherVariants, Reference, reporting } from "../../../store/fields.ts";

const DATA_URL = /^data:(image\/(?:png|jpeg|gif|webp));base64,/;

export function parseImageUrl(url: string): { mediaType: string; data: string } | null {
  const [head, mediaType] = DATA_URL.exec(url) ?? [];
  return head && mediaType ? { mediaType, data: url.slice(head.length) } : null;
}

function imageUrlProblem(url: string): string | null {
  const image = parseImageUrl(url);
  return image
    ? base64Problem(image.mediaType, image.data)
    : "must be a base64 data URL of a PNG, JPEG, GIF or WebP image";
}

const Part = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("input_text"), text: z.string() }),
  z.strictObject({ type: z.literal("input_image"), image_url: z.string().superRefine(reporting(imageUrlProblem)) }),
]);
const Parts = z.array(Part).max(LIMITS.contentBlocks);
export type Parts = z.infer<typeof Parts>;

export const Messages = z
  .array(
    z.strictObject({
      type: z.literal("message").optional(),
      role: z.literal("user", notSupported("only the user sends messages")),
      content: Parts.min(1).refine(
        (parts) => parts.some((part) => part.type !== "input_text" || part.text.trim() !== ""),
        "must not be empty",
      ),
    }),
  )
  .min(1)
  .max(LIMITS.requestEvents);
export type Messages = z.infer<typeof Messages>;

export const MessageEvent = z.strictObject({ type: z.literal("agent.session.input.message"), input: Messages });

const Criteria = z.string().max(LIMITS.outcomeChars).regex(/\S/, "must not be blank");
const CriteriaPart = z.discriminatedUnion(
  "type",
  [z.strictObject({ type: z.literal("input_text"), text: Criteria })],
  otherVariants("a grader's criteria are text"),
);

export const SetOutcome = z.strictObject({
  type: z.literal("agent.session.input.set_outcome"),
  outcome: z.strictObject({
    input: z.union([
      Criteria,
      z
        .array(CriteriaPart)
        .min(1)
        .max(LIMITS.contentBlocks)
        .refine((parts) => criteriaIn(parts).length <= LIMITS.outcomeChars, "is too long"),
    ]),
    max_iterations: z.int().min(1).max(LIMITS.outcomeIterations),
    model: Reference.superRefine(reporting(modelNameProblem)),
  }),
});

export function criteriaIn(input: string | { text: string }[]): string {
  return typeof input === "string" ? input : input.map(({ text }) => text).join("\n\n");
}

const ToolResult = z.strictObject({
  type: z.literal("agent.session.input.tool_result"),
  turn_id: Reference,
  call_id: Reference,
  success: z.boolean(),
  output: z.union([z.string(), Parts]).nullish(),
  error: z.string().nullish(),
});

const Approval = z.strictObject({
  type: z.literal("agent.session.input.mcp_approval_request_result"),
  request_id: Reference,
  response: z.strictObject({ type: z.literal("mcp_tool_call"), decision: z.enum(["approve", "deny", "cancel"]) }),
});

export const InputEvent = z.discriminatedUnion(
  "type",
  [
    MessageEvent,
    z.strictObject({ type: z.literal("agent.session.input.cancel") }),
    ToolResult,
    Approval,
    SetOutcome,
    z.strictObject({ type: z.literal("agent.session.input.clear_outcome") }),
  ],
  otherVariants("send a message, a cancel, a tool_result, an MCP approval or an outcome"),
);
export type InputEvent = z.infer<typeof InputEvent>;

export const EventsCreate = z.strictObject({ events: z.array(InputEvent).min(1).max(LIMITS.requestEvents) });
