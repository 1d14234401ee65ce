// Programs that describe files.
import { posix } from "node:path";
import type { Inode } from "../memory-disk.ts";
import { Failure, fileFailure, unsupported } from "../system/errors.ts";
import { childPath } from "../system/files.ts";
import { pad, unescape } from "../system/format.ts";
import type { Meter } from "../system/meter.ts";
import { Options } from "../system/options.ts";
import { matchesGlob } from "../system/patterns.ts";
import type { Process, Program } from "../system/process.ts";
import { compareText, replaceEach } from "../system/text.ts";
import { formatTime } from "../system/time.ts";
import { walk } from "./walk.ts";

/** Space is reckoned as on a disk with blocks of this size. */
const BLOCK_BYTES = 4096;
const HALF_YEAR_MS = 15_778_476_000;

export const typeLetter = (stat: Inode): string => (stat.isLink ? "l" : stat.isFolder ? "d" : "f");
export const sizeOf = (stat: Inode): number => (stat.isFolder ? BLOCK_BYTES : stat.size);
const usedBytes = (stat: Inode): number => (stat.isLink ? 0 : Math.ceil(sizeOf(stat) / BLOCK_BYTES) * BLOCK_BYTES);

export function modeText(stat: Inode): string {
  const letters = Array.from("rwxrwxrwx", (letter, at) => (stat.mode & (0o400 >> at) ? letter : "-"));
  for (const [at, letter] of Array.from("sst").entries())
    if (stat.mode & (0o4000 >> at)) letters[3 * at + 2] = letters[3 * at + 2] === "x" ? letter : letter.toUpperCase();
  return typeLetter(stat).replace("f", "-") + letters.join("");
}

/** A format of `stat` or `find`, with each field at its width. */
export const fillIn = (template: string, meter: Meter, field: (letter: string) => string): string =>
  replaceEach(template, /%(-?)([1-9]\d{0,3})?(T.|.?)/gs, meter, ([, flags = "", width, letter = ""]) =>
    pad(letter === "%" ? "%" : field(letter), { flags, width: Number(width ?? 0), precision: undefined, letter }),
  );

function readable(bytes: number): string {
  if (bytes < 1024) return String(bytes);
  const [value, unit] = bytes > 1023 * 1024 ? [bytes / 1024 ** 2, "M"] : [bytes / 1024, "K"];
  return (value <= 9.9 ? (Math.ceil(10 * value) / 10).toFixed(1) : String(Math.ceil(value))) + unit;
}

interface Named {
  name: string;
  path: string;
  stat: Inode;
}

async function ls(process: Process): Promise<void> {
  process.failureStatus = 2;
  const { files } = process;
  const options = new Options(
    process,
    "1 l a|all A|almost-all d|directory F|classify p h|human-readable R|recursive r|reverse S t color?",
  );
  if (/^(always)?$/.test(options.get("color") ?? "never")) throw unsupported("ls --color");
  const size = (bytes: number, unit = 1): string => (options.has("h") ? readable(bytes) : String(bytes / unit));
  const weight = { S: sizeOf, t: (stat: Inode) => stat.modifiedMs }[options.last("S", "t") ?? ""] ?? (() => 0);
  const sorted = (entries: Named[]): Named[] =>
    entries.sort(
      (a, b) => (weight(b.stat) - weight(a.stat) || compareText(a.name, b.name)) * (options.has("r") ? -1 : 1),
    );
  const mark = (stat: Inode): string => {
    if (stat.isFolder || !options.has("F")) return stat.isFolder && options.has("F", "p") ? "/" : "";
    return stat.isLink ? "@" : stat.mode & 0o111 ? "*" : "";
  };
  let hasPrinted = false;

  async function printEntries(entries: Named[]): Promise<void> {
    const width = entries.reduce((most, { stat }) => Math.max(most, size(sizeOf(stat)).length), 0);
    for (const { name, stat } of entries) {
      hasPrinted = true;
      if (!options.has("l")) {
        await process.print(`${name}${mark(stat)}\n`);
        continue;
      }
      const age = Date.now() - stat.modifiedMs;
      const time = formatTime(age >= 0 && age < HALF_YEAR_MS ? "%b %e %H:%M" : "%b %e  %Y", new Date(stat.modifiedMs));
      const ending = stat.isLink ? ` -> ${stat.target}` : mark(stat);
      await process.meter.step(1000);
      await process.print(
        `${modeText(stat)} 1 root root ${size(sizeOf(stat)).padStart(width)} ${time} ${name}${ending}\n`,
      );
    }
  }

  async function printFolder(folder: string): Promise<void> {
    if (options.operands.length > 1 || options.has("R")) await process.print(`${hasPrinted ? "\n" : ""}${folder}:\n`);
    hasPrinted = true;
    const entries: Named[] = [];
    for (const name of [...(options.last("a", "A") === "a" ? [".", ".."] : []), ...(await files.list(folder))]) {
      const path = childPath(folder, name);
      if (options.has("a", "A") || !name.startsWith("."))
        entries.push({ name, path, stat: await files.existing(path) });
    }
    const used = entries.reduce((sum, { stat }) => sum + usedBytes(stat), 0);
    if (options.has("l")) await process.print(`total ${size(used, 1024)}\n`);
    await printEntries(sorted(entries));
    for (const { name, path, stat } of entries)
      if (options.has("R") && stat.isFolder && !/^\.\.?$/.test(name)) await printFolder(path);
  }

  const given: Named[] = [];
  await process.forEach(options.operandsOr("."), async (path) => {
    const stat =
      (await files.stat(path, { follow: !options.has("l", "d", "F") })) ?? (await files.stat(path, { follow: false }));
    if (!stat) throw fileFailure(`cannot access '${path}'`, "ENOENT");
    given.push({ name: path, path, stat });
  });
  const isOpened = ({ stat }: Named): boolean => stat.isFolder && !options.has("d");
  await printEntries(sorted(given).filter((entry) => !isOpened(entry)));
  for (const { path } of given.filter(isOpened)) await printFolder(path);
}

async function stat(process: Process): Promise<void> {
  const options = new Options(process, "c|format= printf= L|dereference");
  const template = options.has("printf")
    ? unescape(options.get("printf") ?? "", "format", process.meter)
    : `${options.get("c") ?? "  File: %n\n  Size: %s\t%F\nAccess: (0%a/%A)\nModify: %y"}\n`;
  await process.forEach(options.operands, async (path) => {
    const found = await process.files.existing(path, { follow: options.has("L") });
    const fileKind = found.size > 0 ? "regular file" : "regular empty file";
    const fields: Record<string, string | number> = {
      n: path,
      s: sizeOf(found),
      a: (found.mode & 0o7777).toString(8),
      A: modeText(found),
      U: "root",
      G: "root",
      u: 0,
      g: 0,
      F: { link: "symbolic link", folder: "directory", file: fileKind }[found.kind],
      Y: Math.floor(found.modifiedMs / 1000),
      y: formatTime("%F %T.%N %z", new Date(found.modifiedMs)),
    };
    const field = (letter: string): string => {
      if (!(letter in fields)) throw unsupported(`stat %${letter}`);
      return String(fields[letter]);
    };
    await process.print(fillIn(template, process.meter, field));
  });
}

async function du(process: Process): Promise<void> {
  const options = new Options(process, "s|summarize h|human-readable a|all b|bytes c|total k d|max-depth=");
  const deepest = options.has("s") ? 0 : (options.count("d") ?? Infinity);
  const report = (bytes: number, name: string): Promise<void> =>
    process.print(`${options.has("h") ? readable(bytes) : options.has("b") ? bytes : bytes / 1024}\t${name}\n`);
  let total = 0;
  const totalsBefore: number[] = [];
  await process.forEach(options.operandsOr("."), (root) =>
    walk(process, root, {
      async enter(entry) {
        totalsBefore.push(total);
        total += options.has("b") ? sizeOf(entry.stat) : usedBytes(entry.stat);
      },
      async leave({ path, depth, stat: { isFolder } }) {
        const bytes = total - (totalsBefore.pop() ?? 0);
        if (depth <= deepest && (isFolder || depth === 0 || options.has("a"))) await report(bytes, path);
      },
    }),
  );
  if (options.has("c")) await report(total, "total");
}

async function tree(process: Process): Promise<void> {
  const { files, regexes } = process;
  const options = new Options(process, "a d f L= I= noreport");
  const counts = { folders: 0, files: 0 };
  async function printBelow(folder: string, indent: string, depth: number): Promise<void> {
    const entries: Named[] = [];
    for (const name of depth < (options.count("L") ?? Infinity) ? await files.list(folder) : []) {
      const entry = { name, path: childPath(folder, name), stat: await files.existing(childPath(folder, name)) };
      const isHidden =
        (name.startsWith(".") && !options.has("a")) ||
        options.all("I").some((glob) => matchesGlob(regexes, `@(${glob})`, name));
      if (!isHidden && (entry.stat.isFolder || !options.has("d"))) entries.push(entry);
    }
    for (const [at, { name, path, stat }] of entries.entries()) {
      const { isFolder, isLink, target } = stat;
      const isLast = at === entries.length - 1;
      counts[isFolder ? "folders" : "files"]++;
      await process.print(
        `${indent}${isLast ? "└" : "├"}── ${options.has("f") ? path : name}${isLink ? ` -> ${target}` : ""}\n`,
      );
      if (isFolder) await printBelow(path, `${indent}${isLast ? " " : "│"}   `, depth + 1);
    }
  }
  await process.forEach(options.operandsOr("."), async (root) => {
    counts.folders++;
    await process.print(`${root}\n`);
    await printBelow(root, "", 0);
  });
  const filesText = options.has("d") ? "" : `, ${counts.files} file${counts.files === 1 ? "" : "s"}`;
  if (!options.has("noreport"))
    await process.print(`\n${counts.folders} director${counts.folders === 1 ? "y" : "ies"}${filesText}\n`);
}

async function realpath(process: Process, options: Options): Promise<void> {
  const { files } = process;
  await process.forEach(options.operands, async (path) => {
    const real = await files.real(path);
    const base = options.get("relative-to");
    if (!options.has("m")) await files.existing(options.has("e") ? real : childPath(posix.dirname(real), ""));
    await process.print(`${base === undefined ? real : posix.relative(await files.real(base), real) || "."}\n`);
  });
}

export const LISTING_PROGRAMS: Record<string, Program> = {
  ls,
  stat,
  du,
  tree,
  realpath: (process) => realpath(process, new Options(process, "e m relative-to=")),
  async readlink(process) {
    const options = new Options(process, "f|canonicalize e m");
    if (options.has("f", "e", "m")) return realpath(process, options);
    await process.forEach(options.operands, async (path) => {
      const link = await process.files.stat(path, { follow: false });
      if (link?.isLink) await process.print(`${link.target}\n`);
      else process.status = 1;
    });
  },
  async basename(process) {
    const options = new Options(process, "a|multiple s|suffix=", { operandsEndOptions: true });
    const [first, second, extra] = options.operands;
    const takesMany = options.has("a", "s");
    if (!takesMany && extra !== undefined) throw new Failure(`extra operand '${extra}'`);
    const suffix = (takesMany ? options.get("s") : second) ?? "";
    await process.forEach(takesMany || first === undefined ? options.operands : [first], (path) => {
      const name = posix.basename(path) || path.slice(0, 1);
      return process.print(
        `${name !== suffix && name.endsWith(suffix) ? name.slice(0, name.length - suffix.length) : name}\n`,
      );
    });
  },
  dirname: (process) =>
    process.forEach(new Options(process, "").operands, (path) =>
      process.print(`${posix.dirname(path.replace(/\/+/g, "/"))}\n`),
    ),
};
