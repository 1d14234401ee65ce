// Programs that make, change and remove files.
import { posix } from "node:path";
import type { Inode } from "../memory-disk.ts";
import { Failure, fileFailure, unsupported } from "../system/errors.ts";
import { childPath } from "../system/files.ts";
import { Options } from "../system/options.ts";
import type { Process, Program } from "../system/process.ts";
import { trimEnd } from "../system/text.ts";
import { checkZone, parseTime } from "../system/time.ts";
import { walk } from "./walk.ts";

const UMASK = 0o022;

function changedMode(mode: number, change: string, isFolder: boolean): number {
  if (/^[0-7]{1,5}$/.test(change)) return parseInt(change, 8);
  for (const clause of change.split(",")) {
    const [, who, operator, letters = ""] = /^([ugoa]*)([-+=])([rwxX]*)$/.exec(clause) ?? [];
    if (who === undefined) throw unsupported(`the mode ${change}`);
    const sum = (text: string, bits: Record<string, number>): number =>
      Array.from(text).reduce((all, letter) => all | (bits[letter] ?? 0), 0);
    const mask = who ? sum(who, { u: 0o4700, g: 0o2070, o: 0o1007, a: 0o7777 }) : 0o777 & ~UMASK;
    const bits = mask & sum(letters, { r: 0o444, w: 0o222, x: 0o111, X: isFolder || mode & 0o111 ? 0o111 : 0 });
    mode = operator === "+" ? mode | bits : operator === "-" ? mode & ~bits : (mode & ~(who ? mask : 0o777)) | bits;
  }
  return mode;
}

async function report(process: Process, options: Options, source: string, target: string): Promise<void> {
  const [from, to] = process.name === "ln" ? [target, source] : [source, target];
  if (options.has("v")) await process.print(`${process.name === "mv" ? "renamed " : ""}'${from}' -> '${to}'\n`);
}

/** Pairs each source with where it goes, for `cp`, `mv` and `ln`. */
async function forEachPair(
  process: Process,
  options: Options,
  work: (source: string, target: string) => Promise<boolean>,
): Promise<void> {
  const sources = [...options.operands];
  const target = options.get("t") ?? sources.pop();
  if (target === undefined || sources.length === 0) throw new Failure("missing file operand");
  const stat = await process.files.stat(target, { follow: !options.has("no-dereference") });
  const isInto = stat?.isFolder && !options.has("T");
  if (!isInto && (sources.length > 1 || options.has("t"))) throw new Failure(`target '${target}' is not a directory`);
  await process.forEach(sources, async (source) => {
    const to = isInto ? childPath(target, posix.basename(source)) : target;
    if (await work(source, to)) await report(process, options, source, to);
  });
}

/** Fails where `source` cannot take the place of `target`. False if it is not to. */
async function mayReplace(
  { name, files }: Process,
  options: Options,
  source: string,
  target: string,
  { isFolder, isLink }: Inode,
): Promise<boolean> {
  // `cp` writes a file through a link. Otherwise the link itself is replaced.
  const follow = name === "cp" && !isLink;
  const existing = await files.stat(target, { follow });
  const [from, to] = [await files.real(source, { follow }), await files.real(target, { follow })];
  if (existing && (!isFolder || name === "mv") && options.has("n")) return false;
  if (from === to || (isLink && existing?.isFile && existing === (await files.stat(source))))
    throw new Failure(`'${source}' and '${target}' are the same file`);
  if (isFolder && to.startsWith(childPath(from, "")))
    throw new Failure(`cannot put the directory '${source}' into itself`);
  if (existing ? existing.isFolder !== isFolder : target.endsWith("/") && !isFolder)
    throw fileFailure(target, existing?.isFolder ? "EISDIR" : "ENOTDIR");
  return true;
}

async function cp(process: Process): Promise<void> {
  const { files } = process;
  const options = new Options(
    process,
    "r|R|recursive a|archive p|preserve u|update f|force n|no-clobber v|verbose t|target-directory= T|no-target-directory",
  );
  const isRecursive = options.has("r", "a");

  async function copy(source: string, target: string): Promise<boolean> {
    if (files.isDevice(source) || files.isDevice(target))
      return files.write(target, await files.read(source)).then(() => true);
    const stat = await files.existing(source, { follow: !isRecursive });
    if (stat.isFolder && !isRecursive) throw new Failure(`-r not specified; omitting directory '${source}'`);
    const existing = await files.stat(target, { follow: !stat.isLink });
    if (!(await mayReplace(process, options, source, target, stat))) return false;
    if (stat.isLink) {
      await files.remove(target);
      return files.symlink(stat.target, target).then(() => true);
    }
    if (options.has("u") && existing?.isFile && existing.modifiedMs >= stat.modifiedMs) return false;
    if (stat.isRemoved) throw fileFailure(source, "ENOENT");
    const made = stat.isFolder
      ? (existing ?? (await files.makeFolder(target)))
      : await files.writeFile(target, stat.bytes);
    if (stat.isFolder && !existing) await report(process, options, source, target);
    for (const name of stat.isFolder ? await files.list(source) : []) {
      const [from, to] = [childPath(source, name), childPath(target, name)];
      await process.attempt(async () => (await copy(from, to)) && report(process, options, from, to));
    }
    if (options.has("p", "a")) await files.setAttributes(made, { mode: stat.mode, modifiedMs: stat.modifiedMs });
    else if (!existing) await files.setAttributes(made, { mode: stat.mode & ~UMASK });
    return !stat.isFolder;
  }

  await forEachPair(process, options, copy);
}

async function mv(process: Process): Promise<void> {
  const { files } = process;
  const options = new Options(process, "f|force n|no-clobber v|verbose t|target-directory= T|no-target-directory");
  await forEachPair(process, options, async (source, target) => {
    if (source.endsWith("/") && (await files.existing(trimEnd(source, "/"))).isLink)
      throw fileFailure(source, "ENOTDIR");
    if (!(await mayReplace(process, options, source, target, await files.existing(source)))) return false;
    await files.move(source, target);
    return true;
  });
}

async function ln(process: Process): Promise<void> {
  const { files } = process;
  const options = new Options(process, "s|symbolic f|force no-dereference|n v|verbose T|no-target-directory");
  if (!options.has("s")) throw unsupported("a hard link");
  if (options.operands.length === 1) options.operands.push(".");
  await forEachPair(process, options, async (source, target) => {
    const old = options.has("f") ? await files.stat(target, { follow: false }) : undefined;
    if (old?.isFile && old === (await files.stat(source)))
      throw new Failure(`'${source}' and '${target}' are the same file`);
    if (old && !old.isFolder) await files.remove(target);
    return files.symlink(source, target).then(() => true);
  });
}

async function rm(process: Process): Promise<void> {
  const options = new Options(process, "r|R|recursive f|force d|dir v|verbose");
  if (options.has("f") && options.operands.length === 0) return;
  await process.forEach(options.operands, async (root) => {
    const stat = await process.files.stat(root, { follow: false });
    if (!stat && options.has("f")) return;
    if (stat?.isFolder && !options.has("r", "d")) throw fileFailure(`cannot remove '${root}'`, "EISDIR");
    if (root.endsWith("/") && (await process.files.stat(trimEnd(root, "/"), { follow: false }))?.isLink)
      throw unsupported("rm of a link with a slash after it");
    if (/(^|\/)\.\.?\/*$|^\/+$/.test(root)) throw new Failure(`refusing to remove '${root}'`);
    await walk(process, root, {
      enter: async () => options.has("r"),
      async leave({ path, stat: { isFolder } }) {
        await process.files.remove(path);
        if (options.has("v")) await process.print(`removed ${isFolder ? "directory " : ""}'${path}'\n`);
      },
    });
  });
}

async function touch(process: Process): Promise<void> {
  const { files } = process;
  const options = new Options(process, "c|no-create m d|date= r|reference= t=");
  const stamp = options
    .get("t")
    ?.replace(/^(\d{8})(\d\d)(\d\d)(?:\.(\d\d))?$/, "$1 $2:$3:$4")
    .replace(/:$/, "");
  const [date, reference] = [options.get("d") ?? stamp, options.get("r")];
  if (date !== undefined) checkZone(process.setting.environment.get("TZ"));
  const base = reference === undefined ? Date.now() : (await files.existing(reference, { follow: true })).modifiedMs;
  if (date !== undefined && reference !== undefined) throw unsupported("touch with both a date and a reference");
  const modifiedMs = date === undefined ? base : parseTime(date).getTime();
  await process.forEach(options.operands, async (path) => {
    const node = (await files.stat(path)) ?? (options.has("c") ? undefined : await files.writeFile(path));
    if (node) await files.setAttributes(node, { modifiedMs });
  });
}

export const CHANGING_PROGRAMS: Record<string, Program> = {
  cp,
  mv,
  ln,
  rm,
  touch,
  async mkdir(process) {
    const options = new Options(process, "p|parents m|mode= v|verbose");
    await process.forEach(options.operands, async (path) => {
      const mode = options.get("m");
      const missing: string[] = [];
      for (let at = path; at !== posix.dirname(at) && !(await process.files.stat(at)); at = posix.dirname(at))
        missing.unshift(at);
      const folder = await process.files.makeFolder(path, { parents: options.has("p") });
      if (mode && missing.length > 0)
        await process.files.setAttributes(folder, { mode: changedMode(0o777, mode, true) });
      if (options.has("v")) for (const name of missing) await process.print(`mkdir: created directory '${name}'\n`);
    });
  },
  async rmdir(process) {
    const options = new Options(process, "p|parents");
    await process.forEach(options.operands, async (path) => {
      do {
        if (!(await process.files.existing(path)).isFolder) throw fileFailure(path, "ENOTDIR");
        await process.files.remove(path);
        path = posix.dirname(path);
      } while (options.has("p") && path !== posix.dirname(path));
    });
  },
  async chmod(process) {
    const options = new Options(process, "R|recursive", { dashedOperand: /^-[rwx]+$/ });
    const [change = "", ...roots] = options.operands;
    await process.forEach(roots, async (root) =>
      walk(process, await process.files.real(root), {
        async enter({ stat }) {
          const mode = changedMode(stat.mode, change, stat.isFolder);
          if (!stat.isLink) await process.files.setAttributes(stat, { mode });
          return options.has("R");
        },
      }),
    );
  },
  async mktemp(process) {
    const options = new Options(process, "d|directory u|dry-run q|quiet t p= tmpdir? suffix=", { mostOperands: 1 });
    const [template = "tmp.XXXXXXXXXX"] = options.operands;
    if (!template.includes("XXX")) throw new Failure(`too few X's in template '${template}'`);
    const name = template.replace(/X{3,255}(?=[^X]*$)/, (run) =>
      Array.from(run, () => Math.floor(Math.random() * 36).toString(36)).join(""),
    );
    const folder = options.get("p") || options.get("tmpdir") || process.setting.environment.get("TMPDIR") || "/tmp";
    const path =
      (options.operands.length === 0 || options.has("t", "p", "tmpdir") ? childPath(folder, name) : name) +
      (options.get("suffix") ?? "");
    const { files } = process;
    if (await files.stat(path, { follow: false })) throw fileFailure(path, "EEXIST");
    if (!options.has("u")) {
      const made = await (options.has("d") ? files.makeFolder(path) : files.writeFile(path));
      await files.setAttributes(made, { mode: made.isFolder ? 0o700 : 0o600 });
    }
    await process.print(`${path}\n`);
  },
};
