import type { Redirection } from "unbash";
import { Failure, overLimit, unsupported } from "../system/errors.ts";
import { bytesKeptBy } from "../system/files.ts";
import { Stream } from "../system/streams.ts";
import type { Expansion } from "./expansion.ts";

const FIRST_NAMED_DESCRIPTOR = 10;
const HIGHEST_DESCRIPTOR = 255;

/** Undefined closes the descriptor. */
async function open(
  redirection: Redirection,
  expansion: Expansion,
): Promise<{ stream: Stream | undefined; isBoth?: boolean }> {
  const { shell } = expansion;
  if (redirection.type === "HereDoc") return { stream: Stream.of(await expansion.document(redirection)) };
  const { operator, target } = redirection;
  if (operator === "<<<" && target) return { stream: Stream.of(`${await expansion.text(target)}\n`) };
  const [path, other] = await expansion.fields(target ? [target] : []);
  if (path === undefined || other !== undefined) throw new Failure(`${target?.text}: ambiguous redirect`);
  if (operator === "<>" || (operator.endsWith("&") && /^\d+-$/.test(path)))
    throw unsupported(`the redirection ${operator}${path}`);
  if (operator.endsWith("&") && /^(\d+|-)$/.test(path)) {
    const stream = shell.descriptors.get(Number(path));
    if (!stream && path !== "-") throw new Failure(`${path}: Bad file descriptor`);
    return { stream };
  }
  if (operator === "<&") throw new Failure(`${path}: ambiguous redirect`);
  const { files } = shell;
  if (operator === "<") {
    const stream = await files.openToRead(path);
    expansion.meter.hold(bytesKeptBy(stream));
    return { stream };
  }
  const append = operator.endsWith(">>");
  const isProtected = shell.options.has("noclobber") && !append && operator !== ">|" && !files.isDevice(path);
  if (isProtected && (await files.stat(path))) throw new Failure(`${path}: cannot overwrite existing file`);
  return { stream: await files.openToWrite(path, { append }), isBoth: operator.includes("&") };
}

/** Runs `work` with the redirections in place. They stay if `isPermanent`, as after `exec`. */
export async function redirect(
  redirections: readonly Redirection[],
  expansion: Expansion,
  work: () => Promise<number>,
  isPermanent = false,
): Promise<number> {
  const { shell } = expansion;
  const before = new Map<number, Stream | undefined>();
  const apply = async (redirection: Redirection): Promise<void> => {
    const { stream, isBoth } = await open(redirection, expansion);
    const { descriptor, operator } = redirection;
    if (descriptor?.type === "FileDescriptorVariable") {
      let free = FIRST_NAMED_DESCRIPTOR;
      while (shell.descriptors.has(free)) free++;
      if (free > HIGHEST_DESCRIPTOR) throw overLimit(`more than ${HIGHEST_DESCRIPTOR} files are open`);
      if (stream) shell.assign(descriptor.name, String(free));
      return shell.point(Number(shell.get(descriptor.name)), stream);
    }
    for (const number of isBoth ? [1, 2] : [descriptor?.value ?? (operator.startsWith("<") ? 0 : 1)]) {
      if (number > HIGHEST_DESCRIPTOR) throw unsupported(`the file descriptor ${number}`);
      if (!before.has(number)) before.set(number, shell.descriptors.get(number));
      shell.point(number, stream);
    }
  };
  try {
    try {
      for (const redirection of redirections) await apply(redirection);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await shell.warn(error.message);
      return 1;
    }
    if (isPermanent) {
      before.clear();
      // The descriptors keep their files and texts after this command.
      shell.meter.hold(expansion.meter.heldBytes);
      shell.atExit.push(...expansion.closers.splice(0));
    }
    return await work();
  } finally {
    for (const [descriptor, stream] of before) shell.point(descriptor, stream);
  }
}
