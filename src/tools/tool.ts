import { z } from "zod";
import type { JsonObject, ToolSpec } from "../core/ports/model.ts";
import type { CallContent } from "../core/ports/sandbox.ts";
import type { Machine } from "./machine.ts";
import type { SavedOutputs } from "./saved-outputs.ts";

/** A failure whose message is written for the model. */
export class ToolError extends Error {}

export interface ToolContext {
  machine: Machine;
  savedOutputs: SavedOutputs;
  thread: number;
  signal: AbortSignal;
  /** Shows output to those who watch the call. */
  emit: (text: string) => void;
  /** Must come before any change: with the path that will change, free of links, or with none if that is unknown. */
  willChange: (path?: string) => void;
}

export interface ToolOutcome {
  content: CallContent[];
  isError: boolean;
}

export interface Tool {
  spec: ToolSpec;
  run(input: JsonObject, context: ToolContext): Promise<ToolOutcome>;
}

interface ToolDefinition<Shape extends z.ZodRawShape> {
  name: string;
  kind: Exclude<ToolSpec["kind"], "client">;
  description: string;
  input: Shape;
  run(input: z.output<z.ZodObject<Shape>>, context: ToolContext): Promise<ToolOutcome>;
}

export function success(text: string): ToolOutcome {
  return { content: [{ type: "text", text }], isError: false };
}

export function failure(text: string): ToolOutcome {
  return { content: [{ type: "text", text }], isError: true };
}

/** Zod's own message for a missing field talks of `undefined`, which JSON does not have. */
function explainMissing(issue: z.core.$ZodRawIssue): string | undefined {
  return issue.code === "invalid_type" && issue.input === undefined ? "is required" : undefined;
}

export function defineTool<Shape extends z.ZodRawShape>(definition: ToolDefinition<Shape>): Tool {
  const { name, kind, description } = definition;
  const schema = z.strictObject(definition.input);
  const { $schema: _, ...jsonSchema } = z.toJSONSchema(schema, {
    override({ jsonSchema: node }) {
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
    },
  });
  return {
    spec: { name, kind, description, inputSchema: jsonSchema as JsonObject },
    async run(input, context) {
      // Some models send null for each field that they leave out.
      const given = Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null));
      const parsed = schema.safeParse(given, { error: explainMissing });
      if (parsed.success) return definition.run(parsed.data, context);
      const problems = parsed.error.issues.map(({ path, message }) =>
        path.length > 0 ? `${path.join(".")}: ${message}` : message,
      );
      const fields = Object.keys(definition.input).join(", ");
      return failure(`Invalid input, so nothing was done. ${problems.join(". ")}. The ${name} tool takes: ${fields}.`);
    },
  };
}
