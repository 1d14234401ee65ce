import { z } from "zod";
import { OutcomeParams } from "../../../features/outcomes/schemas.ts";
import { LIMITS } from "../../../limits.ts";
import { namedStrictObject, otherVariants, Reference } from "../../../store/fields.ts";
import { MessageBlock, ResultBlock, TextBlock } from "./content.ts";

function saysSomething(content: MessageBlock[]): boolean {
  return content.some((block) => block.type !== "text" || block.text.trim() !== "");
}

/** Optional on an answer, whose thread is found from the id of its call. */
const AnyThread = Reference.nullish();
const NOT_BLANK = "must hold a file, or text that is not blank";

export const UserMessageInput = namedStrictObject("UserMessageInput", {
  type: z.literal("user.message"),
  content: z.array(MessageBlock).max(LIMITS.contentBlocks).refine(saysSomething, NOT_BLANK),
});

export const SystemMessageInput = namedStrictObject("SystemMessageInput", {
  type: z.literal("system.message"),
  content: z.array(TextBlock).max(LIMITS.contentBlocks).refine(saysSomething, NOT_BLANK),
});

export const DefineOutcomeInput = namedStrictObject("DefineOutcomeInput", {
  type: z.literal("user.define_outcome"),
  ...OutcomeParams.shape,
});

export function checkOneOutcome(inputs: InputEvent[], context: z.RefinementCtx): void {
  const [, second] = inputs.flatMap(({ type }, index) => (type === "user.define_outcome" ? index : []));
  if (second !== undefined)
    context.addIssue({ code: "custom", path: [second], message: "only one outcome may be defined" });
}

const InterruptInput = namedStrictObject("InterruptInput", {
  type: z.literal("user.interrupt"),
  session_thread_id: Reference.nullish().describe("The subagent to stop. With none, all threads stop."),
});

const CustomToolResultInput = namedStrictObject("CustomToolResultInput", {
  type: z.literal("user.custom_tool_result"),
  custom_tool_use_id: z.string().max(LIMITS.nameChars),
  content: z.array(ResultBlock).max(LIMITS.contentBlocks).nullish(),
  is_error: z.boolean().nullish(),
  session_thread_id: AnyThread,
});

const ToolResultInput = CustomToolResultInput.omit({ custom_tool_use_id: true })
  .extend({ type: z.literal("user.tool_result"), tool_use_id: z.string().max(LIMITS.nameChars) })
  .meta({ id: "ToolResultInput", description: "The result of a call that a self-hosted environment's worker ran." });

const ToolConfirmationInput = z
  .strictObject({
    type: z.literal("user.tool_confirmation"),
    tool_use_id: z.string().max(LIMITS.nameChars),
    result: z.enum(["allow", "deny"]),
    deny_message: z.string().max(LIMITS.denyMessageChars).nullish(),
    belay: z
      .strictObject({ always: z.boolean().optional().describe("Also allow such calls for the rest of the session.") })
      .optional(),
    session_thread_id: AnyThread,
  })
  .refine(({ result, deny_message }) => result === "deny" || deny_message == null, {
    path: ["deny_message"],
    error: "goes only with the result deny",
  })
  .refine(({ result, belay }) => result === "allow" || !belay?.always, {
    path: ["belay", "always"],
    error: "goes only with the result allow",
  })
  .meta({ id: "ToolConfirmationInput" });

/** An event that a client sends. */
export const InputEvent = z.discriminatedUnion(
  "type",
  [
    UserMessageInput,
    SystemMessageInput,
    DefineOutcomeInput,
    InterruptInput,
    CustomToolResultInput,
    ToolResultInput,
    ToolConfirmationInput,
  ],
  otherVariants(
    "a session takes user.message, system.message, user.define_outcome, user.interrupt, user.custom_tool_result, user.tool_result and user.tool_confirmation",
  ),
);
export type InputEvent = z.infer<typeof InputEvent>;

export function checkSystemMessages(inputs: InputEvent[], context: z.RefinementCtx): void {
  for (const [index, input] of inputs.entries()) {
    if (input.type !== "system.message") continue;
    const before = inputs[index - 1]?.type;
    if (index === inputs.length - 1 && (before === "user.message" || before?.endsWith("tool_result"))) continue;
    const message = "a system.message must come last, right after a user.message or a tool's result";
    context.addIssue({ code: "custom", path: [index], message });
  }
}

export const SendEvents = namedStrictObject("SendEvents", {
  events: z.array(InputEvent).min(1).max(LIMITS.requestEvents).superRefine(checkSystemMessages),
});

/** A client's frame on a WebSocket. */
export const SocketMessage = SendEvents.extend({
  idempotency_key: z.string().min(1).max(LIMITS.idempotencyKeyChars).optional(),
});
