// Schemas for a runner's answers. Code in the sandbox can forge them, so every size is bounded.

import { Buffer } from "node:buffer";
import { z } from "zod";
import { textIn } from "../../core/content.ts";
import type { CallProgress, CallResult, JobUpdate } from "../../core/ports/sandbox.ts";
import { LIMITS } from "../../limits.ts";
import { OPTIONAL_ROOTS } from "../workspace/roots.ts";
import { type PackPart, PENDING, TAKEN } from "./wire.ts";

const { runnerErrorChars, resultNoticeBytes, inlinePackBytes, packPartBytes } = LIMITS;

function base64Chars(bytes: number): number {
  return Math.ceil(bytes / 3) * 4;
}

export function shortMessage(text: string): string {
  return text.slice(0, runnerErrorChars).toWellFormed();
}

const Text = z.string().transform((text) => text.toWellFormed());

const ResultContent = z
  .array(
    z.discriminatedUnion("type", [
      z.object({ type: z.literal("text"), text: Text }),
      z.object({
        type: z.enum(["image", "document"]),
        mediaType: z.string().regex(/^(image\/[a-z]{1,16}|application\/pdf)$/),
        data: z.base64().max(base64Chars(LIMITS.imageBytes)),
      }),
    ]),
  )
  .refine(
    (blocks) => Buffer.byteLength(textIn(blocks)) <= LIMITS.toolResultBytes + resultNoticeBytes,
    "has too much text",
  );

export const CallResultAnswer: z.ZodType<CallResult> = z.object({
  // Check the count first. Otherwise each bad block becomes a Zod issue, and one answer can hold millions.
  content: z.array(z.unknown()).max(LIMITS.contentBlocks).pipe(ResultContent),
  isError: z.boolean(),
  background: z.boolean(),
  job: z
    .object({ id: z.string().regex(/^job_[\w-]{1,64}$/), command: z.string().max(LIMITS.jobLabelChars).pipe(Text) })
    .optional(),
  displaced: z.literal(true).optional(),
  savedIn: z.string().max(LIMITS.nameChars).optional(),
});

/** Only jobs that were asked about, each at most once. */
export function jobsAnswer(asked: readonly string[]): z.ZodType<JobUpdate[]> {
  const text = z
    .string()
    .max(LIMITS.jobNoticeBytes + resultNoticeBytes)
    .pipe(Text);
  const ended = z.object({ id: z.enum(asked), text, reported: z.boolean() });
  const serving = z.object({ id: z.enum(asked), serves: z.literal(true) });
  return z
    .array(z.unknown())
    .max(asked.length)
    .pipe(z.array(z.union([ended, serving])))
    .refine((jobs) => new Set(jobs.map(({ id }) => id)).size === jobs.length, "names a job twice");
}

const Progress = z.object({
  output: Text,
  offset: z.int().max(LIMITS.liveOutputBytes + resultNoticeBytes),
  result: CallResultAnswer.optional(),
});

/** Output must advance the offset, so the bound on offsets also bounds all the output of a call. */
export function progressAnswer(askedFrom: number): z.ZodType<CallProgress> {
  return Progress.refine(({ output, offset }) => offset >= askedFrom + output.length, {
    path: ["offset"],
    message: "does not cover the output",
  });
}

export const TailAnswer = z.string().max(LIMITS.outputTailChars).nullable();

export const PackAnswer: z.ZodType<PackPart | null | typeof PENDING> = z.union([
  z.literal(PENDING),
  z.null(),
  z.object({ inline: z.base64().min(1).max(base64Chars(inlinePackBytes)), isLast: z.boolean() }),
  z.object({ size: z.int().positive().max(packPartBytes), isLast: z.boolean() }),
]);

function texts(most: number): z.ZodType<string[]> {
  return z
    .array(z.unknown())
    .max(most)
    .pipe(z.array(z.string().transform(shortMessage)));
}

export const RestoreAnswer = z.union([z.enum([PENDING, TAKEN]), texts(OPTIONAL_ROOTS.length)]);

export const PathsAnswer = texts(LIMITS.pathsInUse);
