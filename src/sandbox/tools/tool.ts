import * as z from "zod";
import type { JsonObject } from "../../core/json.ts";
import type { ToolSpec } from "../../core/ports/model.ts";
import type { CallResult } from "../../core/ports/sandbox.ts";
import type { OutputContext } from "./command-output.ts";
import { parseInput } from "./input.ts";
import type { Jobs } from "./jobs.ts";
import type { Variables } from "./machine.ts";

/** A failure whose message is written for the model. */
export class ToolError extends Error {}

export interface ToolContext extends OutputContext {
  jobs: Jobs;
  callId: string;
  thread: number;
  /** What a fresh shell exports beyond the machine's own: the placeholders of credentials. */
  variables: Variables;
  signal: AbortSignal;
  /** Tells this sandbox from the session's others. */
  sandboxId: string;
  /** Call this before any change, with the real path that will change, or with none if that is unknown. */
  willChange: (path?: string) => void;
}

export interface ToolOutcome extends Omit<CallResult, "background" | "savedIn"> {
  /** The one file that the result shows, if it shows no more. */
  shows?: string;
}

export interface Tool {
  spec: ToolSpec;
  run(input: JsonObject, context: ToolContext): Promise<ToolOutcome>;
}

interface ToolDefinition<Shape extends z.ZodRawShape> {
  name: string;
  kind: Exclude<ToolSpec["kind"], "client" | "worker">;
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

export function inputSchemaOf(schema: z.ZodType, io: "input" | "output" = "output"): JsonObject {
  const { $schema: _, ...jsonSchema } = z.toJSONSchema(schema, {
    io,
    override({ jsonSchema: node }) {
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
    },
  });
  return jsonSchema as JsonObject;
}

export function defineTool<Shape extends z.ZodRawShape>(definition: ToolDefinition<Shape>): Tool {
  const { name, kind, description } = definition;
  const schema = z.strictObject(definition.input);
  return {
    spec: { name, kind, description, inputSchema: inputSchemaOf(schema) },
    async run(input, context) {
      const parsed = await parseInput(schema, input);
      if ("data" in parsed) return definition.run(parsed.data, context);
      const fields = Object.keys(definition.input).join(", ");
      return failure(`${parsed.problem} The ${name} tool takes ${fields}.`);
    },
  };
}
