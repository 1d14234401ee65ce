// Programs that work on bytes.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { LIMITS } from "../../../limits.ts";
import { Failure, unsupported } from "../system/errors.ts";
import { escapeByte, unescape } from "../system/format.ts";
import { checkLength } from "../system/meter.ts";
import { Options } from "../system/options.ts";
import type { Process, Program } from "../system/process.ts";
import type { Stream } from "../system/streams.ts";
import { chomp, decode, encode, toBytes } from "../system/text.ts";

const ALL_BYTES = [...Array(256).keys()];
const CLASSES = new Map(
  Object.entries({
    alpha: /[A-Za-z]/,
    digit: /\d/,
    alnum: /[A-Za-z\d]/,
    upper: /[A-Z]/,
    lower: /[a-z]/,
    space: /[\t-\r ]/,
    blank: /[\t ]/,
    punct: /[!-/:-@[-`{-~]/,
    print: /[ -~]/,
    graph: /[!-~]/,
    cntrl: /[^ -~\x80-\xff]/,
    xdigit: /[\dA-Fa-f]/,
  }),
);

function byteSet(text: string, { meter }: Process): number[] {
  const CHAR = String.raw`\\[0-7]{1,3}|\\?.`;
  const code = (char: string): number =>
    char.length === 1 ? char.charCodeAt(0) : (encode(unescape(char, "awk", meter))[0] ?? 0);
  if (/\[(=.=|.\*\d*)\]/.test(text)) throw unsupported(`tr: the set ${text}`);
  meter.charge(256 * text.length);
  meter.reserve(256 * text.length);
  return [...toBytes(text).matchAll(new RegExp(String.raw`\[:(\w+):\]|(${CHAR})(?:-(${CHAR}))?`, "gs"))].flatMap(
    ([token, name, from = "", to = from]) => {
      const members =
        name === undefined
          ? ALL_BYTES.slice(code(from), code(to) + 1)
          : ALL_BYTES.filter((byte) => CLASSES.get(name)?.test(String.fromCharCode(byte)));
      if (members.length === 0) throw new Failure(`invalid class or range '${token}'`);
      return members;
    },
  );
}

async function tr(process: Process): Promise<void> {
  const options = new Options(process, "c|C|complement d|delete s|squeeze-repeats", { operandsEndOptions: true });
  const [given, second, extra] = options.operands.map((text) => byteSet(text, process));
  const needsSecond = options.has("d") === options.has("s");
  if (!given || extra || (needsSecond ? !second?.length : second && options.has("d")))
    throw new Failure("wrong number of sets");
  const first = options.has("c") ? ALL_BYTES.filter((byte) => !given.includes(byte)) : given;
  const mapping = [...ALL_BYTES];
  for (const [at, byte] of first.entries())
    mapping[byte] = options.has("d") ? -1 : (second?.[at] ?? second?.at(-1) ?? byte);
  const squeezed = new Set(options.has("s") ? (second ?? first) : []);
  let previous = -1;
  for await (const chunk of process.chunks(process.stream(0))) {
    const bytes = encode(chunk);
    let length = 0;
    for (const byte of bytes) {
      const mapped = mapping[byte] ?? byte;
      if (mapped >= 0 && !(mapped === previous && squeezed.has(mapped))) bytes[length++] = previous = mapped;
    }
    await process.meter.step(4 * bytes.length);
    await process.print(decode(bytes.subarray(0, length)));
  }
}

async function readBytes({ meter }: Process, input: Stream): Promise<Buffer> {
  const text = await input.readAll(meter);
  await meter.step(4 * text.length);
  return encode(text);
}

async function base64(process: Process): Promise<void> {
  const options = new Options(process, "d|decode w|wrap=", { mostOperands: 1 });
  const input = await process.open(options.operands[0] ?? "-");
  if (options.has("d")) {
    const text = (await readBytes(process, input)).toString("latin1").replaceAll("\n", "");
    const [valid = ""] = /^[A-Za-z\d+/=]*/.exec(text) ?? [];
    for (const [piece] of valid.matchAll(/[^=]+/g)) await process.print(decode(Buffer.from(piece, "base64")));
    if (valid !== text || text.length % 4 !== 0) throw new Failure("invalid input");
    return;
  }
  const width = (options.count("w") ?? 76) || Infinity;
  let [rest, column] = [Buffer.alloc(0), 0];
  const print = async (text: string): Promise<void> => {
    for (let at = 0; at < text.length;) {
      const piece = text.slice(at, (at += width - column));
      column = (column + piece.length) % width;
      await process.print(column === 0 ? `${piece}\n` : piece);
    }
  };
  for await (const chunk of process.chunks(input)) {
    const bytes = Buffer.concat([rest, encode(chunk)]);
    rest = bytes.subarray(bytes.length - (bytes.length % 3));
    await print(bytes.toString("base64", 0, bytes.length - rest.length));
  }
  await print(rest.toString("base64"));
  if (column > 0 && width < Infinity) await process.print("\n");
}

const checksum =
  (algorithm: string): Program =>
  async (process) => {
    const options = new Options(process, "c|check quiet status");
    const digest = async (input: Stream): Promise<string> => {
      const hash = createHash(algorithm);
      for await (const chunk of process.chunks(input)) hash.update(encode(chunk));
      return hash.digest("hex");
    };
    await process.forEachInput(options.operands, async (input, path) => {
      if (!options.has("c")) return process.print(`${await digest(input)}  ${path}\n`);
      const lines = await process.allLines(input);
      for (const line of lines.length > 0 ? lines : [""]) {
        const [, expected, file = ""] = /^([\da-fA-F]+) [ *]?(.+)$/.exec(chomp(line)) ?? [];
        if (!expected) throw new Failure(`${path}: a line is improperly formatted`);
        const isRight =
          (await process.files.stat(file))?.isFile &&
          (await digest(await process.open(file))) === expected.toLowerCase();
        if (!isRight) process.status = 1;
        if (!options.has("status") && !(isRight && options.has("quiet")))
          await process.print(`${file}: ${isRight ? "OK" : "FAILED"}\n`);
      }
    });
  };

function inflate(bytes: Buffer, path: string): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength: LIMITS.isolateValueBytes });
  } catch (error) {
    if (error instanceof RangeError) checkLength(Infinity);
    throw new Failure(`${path}: not in gzip format`);
  }
}

const gzip =
  (...implied: string[]): Program =>
  async (process) => {
    const { files } = process;
    const options = new Options(
      { name: process.name, args: [...implied, ...process.args] },
      "d|decompress c|stdout k|keep f|force n|no-name t|test 1|fast 2 3 4 5 6 7 8 9|best",
    );
    await process.forEachInput(options.operands, async (input, path) => {
      const bytes = await readBytes(process, input);
      const result = options.has("d", "t")
        ? inflate(bytes, path)
        : gzipSync(bytes, { level: Number(options.last(..."123456789".split("")) ?? 6) });
      await process.meter.step(8 * (bytes.length + result.length));
      if (options.has("t")) return;
      if (options.has("c") || path === "-") return process.print(decode(result));
      if (options.has("d") !== path.endsWith(".gz")) throw new Failure(`${path}: wrong suffix -- ignored`, 2);
      const target = options.has("d") ? path.slice(0, -".gz".length) : `${path}.gz`;
      if (!options.has("f") && (await files.stat(target)))
        throw new Failure(`${target} already exists; not overwritten`, 2);
      const { mode, modifiedMs } = await files.existing(path, { follow: true });
      await files.setAttributes(await files.writeFile(target, result), { mode, modifiedMs });
      if (!options.has("k")) await files.remove(path);
    });
  };

const octal = (byte: number): string => byte.toString(8).padStart(3, "0");
const asChar = (byte: string): string => (/[ -~]/.test(byte) ? byte : byte === "\0" ? "\\0" : escapeByte(byte, ""));
const BYTE_FORMATS = new Map<string, (byte: number) => string>([
  ["x1", (byte) => byte.toString(16).padStart(2, "0")],
  ["u1", (byte) => String(byte).padStart(3)],
  ["o1", octal],
  ["c", (byte) => asChar(String.fromCharCode(byte)).padStart(3)],
]);

async function od(process: Process): Promise<void> {
  const options = new Options(process, "c b t= A= N= v", { mostOperands: 1 });
  const types = options.given.flatMap(([name, value]) => ({ c: ["c"], b: ["o1"], t: [value] })[name] ?? []);
  const format = BYTE_FORMATS.get(types.join(" "));
  if (!format) throw unsupported("od, other than with one of -c, -b, -tx1 and -tu1,");
  const radix = { o: 8, d: 10, x: 16 }[options.get("A") ?? "o"];
  const address = (at: number): string => (radix ? at.toString(radix).padStart(radix === 16 ? 6 : 7, "0") : "");
  let bytes: Buffer = Buffer.alloc(0);
  const most = options.count("N") ?? Infinity;
  for await (const chunk of process.chunks(await process.open(options.operands[0] ?? "-"))) {
    bytes = Buffer.concat([bytes, encode(chunk)]).subarray(0, most);
    checkLength(bytes.length);
    if (bytes.length === most) break;
  }
  let [previous, isSkipping] = ["", false];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = Array.from(bytes.subarray(at, at + 16), (byte) => ` ${format(byte)}`).join("");
    const isRepeat = row === previous && !options.has("v");
    await process.meter.step(500);
    await process.print(isRepeat ? (isSkipping ? "" : "*\n") : `${address(at)}${row}\n`);
    [previous, isSkipping] = [row, isRepeat];
  }
  if (radix) await process.print(`${address(bytes.length)}\n`);
}

async function cmp(process: Process): Promise<number> {
  process.failureStatus = 2;
  const options = new Options(process, "s|silent|quiet", { mostOperands: 2 });
  const [first = "-", second = "-"] = options.operands;
  const a = await readBytes(process, await process.open(first));
  const b = await readBytes(process, await process.open(second));
  if (a.equals(b) || options.has("s")) return a.equals(b) ? 0 : 1;
  const at = a.findIndex((byte, index) => byte !== b[index]);
  if (at < 0 || at === b.length) throw new Failure(`EOF on ${at < 0 ? first : second}`, 1);
  await process.print(
    `${first} ${second} differ: byte ${at + 1}, line ${a.subarray(0, at).filter((byte) => byte === 10).length + 1}\n`,
  );
  return 1;
}

async function strings(process: Process): Promise<void> {
  const options = new Options(process, "n|bytes= a|all", { number: "n" });
  const shortest = options.count("n") ?? 4;
  await process.forEachInput(options.operands, async (input) => {
    for (const [run] of (await readBytes(process, input)).toString("latin1").matchAll(/[\t -~]+/g))
      await process.print(run.length >= shortest ? `${run}\n` : "");
  });
}

export const BYTE_PROGRAMS: Record<string, Program> = {
  strings,
  tr,
  base64,
  od,
  cmp,
  md5sum: checksum("md5"),
  sha1sum: checksum("sha1"),
  sha256sum: checksum("sha256"),
  sha512sum: checksum("sha512"),
  gzip: gzip(),
  gunzip: gzip("-d"),
  zcat: gzip("-dc"),
};
