/* oxlint-disable no-control-regex -- These patterns are of bytes. */
import { unsupported } from "../system/errors.ts";
import { Options } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { hasRawBytes, toBytes } from "../system/text.ts";

/** By a file's first bytes. The real program goes on with details, such as an image's size. */
const FORMATS = Object.entries({
  "PNG image data": /^\x89PNG/,
  "JPEG image data": /^\xff\xd8\xff/,
  "GIF image data": /^GIF8[79]a/,
  "RIFF (little-endian) data, Web/P image": /^RIFF.{4}WEBP/s,
  "PDF document": /^%PDF-/,
  "Zip archive data": /^PK(\x03\x04|\x05\x06)/,
  "gzip compressed data": /^\x1f\x8b/,
  "bzip2 compressed data": /^BZh\d1AY/,
  "XZ compressed data": /^\xfd7zXZ/,
  "Zstandard compressed data": /^\x28\xb5\x2f\xfd/,
  "POSIX tar archive": /^.{257}ustar/s,
  "SQLite 3.x database": /^SQLite format 3\0/,
  "Apache Parquet": /^PAR1/,
  ELF: /^\x7fELF/,
  "Unicode text, UTF-16": /^(\xff\xfe|\xfe\xff)/,
});

/** By how a text starts. */
const LANGUAGES = Object.entries({
  "Bourne-Again shell script": /^#!.{0,40}\bbash\b/,
  "POSIX shell script": /^#!.{0,40}\bsh\b/,
  "Python script": /^#!.{0,40}\bpython/,
  "Node.js script": /^#!.{0,40}\bnode\b/,
  "XML 1.0 document": /^<\?xml /,
  "HTML document": /^\s*<(!doctype html|html)/i,
});

const NOT_TEXT = /[^\x07-\r\x1b -~\x80-\xff]/;

function isJson(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

function describe(text: string, path: string): string {
  const bytes = toBytes(text);
  const [format] = FORMATS.find(([, start]) => start.test(bytes)) ?? [];
  if (format || text === "" || NOT_TEXT.test(bytes)) return format ?? (text === "" ? "empty" : "data");
  if (hasRawBytes(text)) throw unsupported(`file of ${path}, whose text is not UTF-8,`);
  if (isJson(text)) return "JSON text data";
  const [language] = LANGUAGES.find(([, start]) => start.test(text)) ?? [];
  const unicode = `Unicode text, UTF-8${text.startsWith("\ufeff") ? " (with BOM)" : ""} text`;
  const encoding = (bytes === text ? "ASCII text" : unicode) + (text.startsWith("#!") ? " executable" : "");
  const ends = Object.entries({ CRLF: /\r\n/, CR: /\r[^\n]/, LF: /(?<!\r)\n/ }).filter(([, end]) => end.test(text));
  const names = ends.map(([name]) => name).join(", ") || "no";
  return [language, encoding, names !== "LF" && `with ${names} line terminators`].filter(Boolean).join(", ");
}

/** It judges by the first chunk of a file. */
export async function file(process: Process): Promise<void> {
  const options = new Options(process, "b|brief L|dereference");
  const width = options.operands.reduce((most, path) => Math.max(most, path.length), 0);
  async function kindOf(path: string): Promise<string> {
    const node = await process.files.stat(path, { follow: options.has("L") });
    if (!node && path !== "-") return `cannot open \`${path}' (No such file or directory)`;
    if (node && !node.isFile) return node.isFolder ? "directory" : `symbolic link to ${node.target}`;
    const start = (await (await process.open(path)).read(process.meter)) ?? "";
    await process.meter.step(20 * start.length);
    return describe(start, path);
  }
  await process.forEach(options.operands, async (path) => {
    const label = options.has("b") ? "" : `${path === "-" ? "/dev/stdin" : path}: `.padEnd(width + 2);
    await process.print(`${label}${await kindOf(path)}\n`);
  });
}
