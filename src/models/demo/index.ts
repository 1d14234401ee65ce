import type { ModelReply, ModelRequest, RawCallPart } from "../../core/ports/model.ts";
import { NO_USAGE } from "../reply.ts";
import { COMMAND_TOOLS, commandStep } from "./command.ts";
import { SAMPLE_TOOLS, sampleStep } from "./sample-fix.ts";
import { textOf, type Step } from "./step.ts";

const NOTICE = "[Scripted demo, not a real model]";

function nextStep({ messages, tools }: ModelRequest): Step {
  const start = messages.findLastIndex(({ role }) => role === "user");
  const message = messages[start];
  const command = /^\s*\$ +(\S.*)/s.exec(message?.role === "user" ? textOf(message.content) : "")?.[1];
  const needed = command ? COMMAND_TOOLS : SAMPLE_TOOLS;
  const missing = needed.filter((name) => !tools.some((tool) => tool.name === name && tool.kind !== "client"));
  if (missing.length > 0) {
    const job = command ? "run a command" : "show my sample fix";
    return { say: `I cannot ${job}, because this agent lacks these built-in tools: ${missing.join(", ")}.` };
  }
  const progress = messages.slice(start).flatMap((later) => (later.role === "tool" ? [later.results] : []));
  return command ? commandStep(command, progress) : sampleStep(progress);
}

/** The `demo` model: a pure function of the request. */
export function demoReply(request: ModelRequest): ModelReply {
  const { say, calls = [] } = nextStep(request);
  const callParts = calls.map(({ name, input }, index): RawCallPart => ({
    type: "call",
    id: `demo_${request.messages.length}_${index}`,
    name,
    arguments: JSON.stringify(input),
  }));
  const text = `${NOTICE} ${say}`;
  return { type: "reply", parts: [{ type: "text", text }, ...callParts], stop: "done", usage: NO_USAGE };
}

/** A reply's text in pieces of a few words, as a real model streams it. */
export function previewOf({ parts }: ModelReply): string[] {
  return parts.flatMap((part) => (part.type === "text" ? (part.text.match(/(?:\s*\S+){1,6}\s*/g) ?? []) : []));
}
