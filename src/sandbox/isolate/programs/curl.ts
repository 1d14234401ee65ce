import { Buffer } from "node:buffer";
import { posix } from "node:path";
import { messageOf } from "../../../core/errors.ts";
import { LIMITS } from "../../../limits.ts";
import { Failure, Refusal, unsupported } from "../system/errors.ts";
import { unescape } from "../system/format.ts";
import { Options } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { concat, decode, encode, replaceEach, toBytes } from "../system/text.ts";
import { type Answer, type Outgoing, transfer } from "./network.ts";

const OPTIONS = `X|request= H|header= d|data= data-raw= data-binary= data-urlencode= json= F|form= T|upload-file= G|get I|head
  u|user= A|user-agent= e|referer= b|cookie= url= o|output= O|remote-name D|dump-header= i|include w|write-out=
  s|silent S|show-error f|fail fail-with-body L|location max-redirs= m|max-time= connect-timeout= v|verbose
  N|no-buffer g|globoff compressed no-progress-meter`;
const HEADER_OPTIONS: Record<string, string> = { A: "user-agent", e: "referer", b: "cookie" };
const EXIT = { badUrl: 3, httpError: 22, readError: 26, failedTransfer: 56 };

const formEncode = (text: string, { meter }: Process): string =>
  replaceEach(toBytes(text), /[^\w.~-]/g, meter, ([byte]) =>
    byte === " " ? "+" : `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`,
  );

async function dataOf(process: Process, options: Options): Promise<string | undefined> {
  let data: string | undefined;
  for (const [option, value] of options.given.filter(([name]) => /^(d|data-.*|json)$/.test(name))) {
    let part = value;
    if (option === "data-urlencode") {
      const [, name, kind, rest = value] = /^([^=]*)(=)(.*)$/s.exec(value) ?? /^([^@]*)(@)(.*)$/s.exec(value) ?? [];
      part = (name ? `${name}=` : "") + formEncode(kind === "@" ? await process.read(rest) : rest, process);
    } else if (option !== "data-raw" && value.startsWith("@")) {
      part = await process.read(value.slice(1));
      if (option === "d") part = part.replace(/[\r\n]/g, "");
    }
    data = data === undefined ? part : concat(data, (option === "json" ? "" : "&") + part, process.meter);
  }
  return data;
}

async function formOf(process: Process, fields: string[]): Promise<{ body: string; type: string }> {
  const form = new FormData();
  for (const field of fields) {
    const [, name, kind, value = "", type = "application/octet-stream"] =
      /^([^=]+)=([@<]?)([^;]*)(?:;type=([^;]+))?$/s.exec(field) ?? [];
    if (name === undefined || (kind !== "@" && field.includes(";"))) throw unsupported(`curl -F ${field}`);
    const content = process.meter.keep(kind ? await process.read(value) : value);
    if (kind === "@") form.append(name, new Blob([encode(content)], { type }), posix.basename(value));
    else form.append(name, content);
  }
  const encoded = new Response(form);
  return { type: encoded.headers.get("content-type") ?? "", body: decode(new Uint8Array(await encoded.arrayBuffer())) };
}

async function requestOf(process: Process, options: Options, address: string): Promise<Outgoing> {
  if (!options.has("g") && /[{}[\]]/.test(address.replace(/\/\/\[[^\]]*\]/, "")))
    throw unsupported("curl: brackets or braces in an address, without -g,");
  const url = URL.parse(address.includes("://") ? address : `http://${address}`);
  if (!url) throw new Failure(`(${EXIT.badUrl}) URL using bad/illegal format or missing URL`, EXIT.badUrl);
  if (!/^https?:$/.test(url.protocol)) throw unsupported(`curl: the protocol ${url.protocol}`);
  const headers = new Headers({ "user-agent": "curl/8", accept: options.has("json") ? "application/json" : "*/*" });
  const upload = options.get("T");
  let body = upload === undefined ? await dataOf(process, options) : await process.read(upload);
  if (upload !== undefined && url.pathname.endsWith("/") && upload !== "-") url.pathname += posix.basename(upload);
  if (options.has("G") && body !== undefined) [url.search, body] = [url.search + (url.search && "&") + body, undefined];
  if (body !== undefined && upload === undefined)
    headers.set("content-type", options.has("json") ? "application/json" : "application/x-www-form-urlencoded");
  if (options.has("F")) {
    const form = await formOf(process, options.all("F"));
    body = form.body;
    headers.set("content-type", form.type);
  }
  for (const [option, value] of options.given) {
    const header = HEADER_OPTIONS[option];
    if (option === "b" && !value.includes("=")) throw unsupported("curl: a file of cookies");
    if (header) headers.set(header, value);
    if (option === "u") headers.set("authorization", `Basic ${Buffer.from(value).toString("base64")}`);
  }
  const given = options.all("H").map((line) => {
    const [, name, value = ""] = /^([\w!#$%&'*+.^`|~-]+):(.*)$/.exec(line) ?? [];
    if (name === undefined) throw unsupported(`curl -H '${line}'`);
    headers.delete(name);
    return [name, value.trim()] as const;
  });
  for (const [name, value] of given) if (value !== "") headers.append(name, value);
  const method =
    options.get("X") ??
    (options.has("I") ? "HEAD" : upload !== undefined ? "PUT" : body === undefined ? "GET" : "POST");
  if (body !== undefined && /^(GET|HEAD)$/.test(method)) throw unsupported(`curl: a body in a ${method} request`);
  const bytes = body === undefined ? undefined : new Uint8Array(encode(body));
  return { url, method, headers, body: bytes, isMethodForced: options.has("X"), isUpload: upload !== undefined };
}

const headText = ({ status, statusText, headers }: Answer["heads"][number]): string =>
  `HTTP/1.1 ${status} ${statusText}\r\n${[...headers].map(([name, value]) => `${name}: ${value}\r\n`).join("")}\r\n`;

function summary(template: string, answer: Answer | undefined, startedAt: number, { meter }: Process): string {
  const last = answer?.heads.at(-1);
  const code = String(last?.status ?? "000");
  const values = new Map(
    Object.entries({
      http_code: code,
      response_code: code,
      content_type: last?.headers.get("content-type") ?? "",
      url_effective: answer?.url.href ?? "",
      size_download: answer?.body.length ?? 0,
      num_redirects: (answer?.heads.length ?? 1) - 1,
      time_total: ((Date.now() - startedAt) / 1000).toFixed(6),
    }),
  );
  return replaceEach(unescape(template, "echo", meter), /%\{(\w+)\}/g, meter, ([variable, name = ""]) => {
    if (!values.has(name)) throw unsupported(`curl -w ${variable}`);
    return String(values.get(name));
  });
}

async function fetchOne(
  process: Process,
  options: Options,
  address: string,
  output: string | undefined,
): Promise<void> {
  const { files, meter } = process;
  const startedAt = Date.now();
  const template = options.get("w") ?? "";
  if (template.startsWith("@")) throw unsupported("curl -w with a file");
  // Whatever is refused must be refused before the request is sent.
  summary(template, undefined, startedAt, process);
  const request = await requestOf(process, options, address);
  const fail = async (message: string, status: number): Promise<void> => {
    if (options.has("s") && !options.has("S")) process.status = status;
    else await process.fail(`(${status}) ${message}`, status);
  };
  const bounds = {
    ms: Math.min(1000 * Number(options.get("m")) || Infinity, LIMITS.commandMs),
    redirects: options.has("L")
      ? Math.min(options.count("max-redirs") ?? Infinity, LIMITS.isolateRedirects)
      : undefined,
  };
  await process.flush();
  process.status = 0;
  const answer = await transfer(process, request, bounds).catch(async (error: unknown) => {
    if (error instanceof Refusal || meter.signal.aborted) throw error;
    await fail(messageOf(error), (error instanceof Failure && error.status) || EXIT.failedTransfer);
    return undefined;
  });
  if (answer) {
    const heads = answer.heads.map(headText).join("");
    const [status = 0, dump] = [answer.heads.at(-1)?.status, options.get("D")];
    const write = (path: string, text: string): Promise<void> =>
      path === "-" ? process.print(text) : files.write(path, text);
    if (options.has("v"))
      await process.printError(
        `> ${request.method} ${request.url.pathname}${request.url.search} HTTP/1.1\n${heads.replace(/^(?=.)/gm, "< ")}`,
      );
    if (dump !== undefined) await write(dump, heads);
    const target = output ?? (options.has("O") ? posix.basename(request.url.pathname) : "-");
    if (status < 400 || !options.has("f"))
      await write(target, (options.has("i", "I") ? heads : "") + decode(answer.body));
    if (status >= 400 && options.has("f", "fail-with-body"))
      await fail(`The requested URL returned error: ${status}`, EXIT.httpError);
  }
  await process.print(summary(template, answer, startedAt, process));
}

export async function curl(process: Process): Promise<void> {
  const options = new Options(process, OPTIONS);
  const addresses = [...options.all("url"), ...options.operands];
  if (addresses.length === 0) throw new Failure("no URL specified", 2);
  process.failureStatus = EXIT.readError;
  for (const [at, address] of addresses.entries()) await fetchOne(process, options, address, options.all("o")[at]);
}
