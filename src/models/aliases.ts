// A tool whose name some provider would refuse goes by an alias at all of them, so an agent's model can be changed freely.

import { createHash } from "node:crypto";
import type { ModelReply, ModelRequest } from "../core/ports/model.ts";

/** The strictest of the providers' rules. */
const PORTABLE_NAME = /^[A-Za-z_][\w-]{0,63}$/;
const KEPT_CHARS = 54;
const MARK_CHARS = 8;

/** The hash tells apart names that begin alike. */
export function aliasOf(name: string): string {
  if (PORTABLE_NAME.test(name)) return name;
  return `_${name.slice(0, KEPT_CHARS)}_${createHash("sha256").update(name).digest("hex").slice(0, MARK_CHARS)}`;
}

export function withoutAliases(reply: ModelReply, { tools }: ModelRequest): ModelReply {
  const nameOf = (alias: string): string => tools.find(({ name }) => aliasOf(name) === alias)?.name ?? alias;
  const parts = reply.parts.map((part) => (part.type === "call" ? { ...part, name: nameOf(part.name) } : part));
  return { ...reply, parts };
}
