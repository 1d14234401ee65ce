import { NO_USAGE } from "../../core/log/state.ts";
import type { ModelMessage, ModelReply, ModelRequest, RawCallPart } from "../../core/ports/model.ts";
import { COMMAND_TOOLS, commandStep } from "./command.ts";
import { SAMPLE_TOOLS, sampleStep } from "./sample-fix.ts";
import { quoted, textOf, type Step } from "./step.ts";

const NOTICE = "[Scripted demo, not a real model]";

/** Belay speaks as the user too, for instance of a job's end, but in brackets that end a line. */
const FROM_BELAY = /^\[.*\]$/ms;

function wordsOf(message: ModelMessage | undefined): string {
  return message?.role === "user" ? textOf(message.content) : "";
}

function isRequest(message: ModelMessage): boolean {
  return message.role === "user" && wordsOf(message).search(FROM_BELAY) !== 0;
}

function isAnswer(message: ModelMessage): boolean {
  return message.role === "assistant" && message.parts.every(({ type }) => type !== "call");
}

function nextStep({ messages, tools }: ModelRequest): Step {
  const start = Math.max(0, messages.findLastIndex(isRequest));
  if (messages.slice(start).some(isAnswer)) {
    return { say: `Belay tells me:\n\n${quoted(wordsOf(messages.findLast(({ role }) => role === "user")))}` };
  }
  const command = /^\s*\$ +(\S.*)/s.exec(wordsOf(messages[start]))?.[1];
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
