// Programs of just-bash. It can be neither paused nor counted, so each runs on a copy of its input, which is charged first.
import { posix } from "node:path";
import { Bash, type CommandName } from "just-bash/browser";
import { LIMITS } from "../../../limits.ts";
import { Refusal, unsupported } from "../system/errors.ts";
import { Options } from "../system/options.ts";
import type { Program } from "../system/process.ts";
import { encode, hasRawBytes } from "../system/text.ts";

const COST_PER_CHAR = 200;
const BYTES_PER_CHAR = 32;

interface Borrowed {
  /** Those with which it gives the real program's answer. */
  options: string;
  /** It counts characters where the real program counts bytes. */
  needsAscii?: boolean;
  /** The first chunk of a file decides its answer. */
  readsStart?: boolean;
}

const BORROWED: [CommandName, Borrowed][] = [
  ["expand", { options: "t= i", needsAscii: true }],
  ["file", { options: "b|brief", readsStart: true }],
  ["fold", { options: "w= s", needsAscii: true }],
  ["html-to-markdown", { options: "" }],
  ["strings", { options: "n=" }],
  ["unexpand", { options: "t= a", needsAscii: true }],
];

const borrow =
  (name: CommandName, { options: table, needsAscii, readsStart }: Borrowed): Program =>
  async (process) => {
    const { meter, setting } = process;
    const { given, operands } = new Options(process, table);
    const bash = new Bash({
      commands: [name],
      cwd: setting.directory,
      executionLimits: { maxOutputSize: LIMITS.isolateValueBytes, maxStringLength: LIMITS.isolateValueBytes },
      // It would patch globals that the rest of the object is using at the same time.
      defenseInDepth: false,
    });
    let [stdin, chars] = ["", 0];
    for (const path of operands.length > 0 ? operands : ["-"]) {
      const absolute = posix.resolve(setting.directory, path);
      if (await process.files.isFolder(path)) await bash.fs.mkdir(absolute, { recursive: true });
      else {
        const input = await process.open(path);
        const text = (await (readsStart ? input.read(meter) : input.readAll(meter))) ?? "";
        // It would call any such text UTF-8.
        if (name === "file" && hasRawBytes(text) && !/^%PDF|\0/.test(text))
          throw unsupported(`file of ${path}, whose text is not UTF-8,`);
        if (needsAscii && /[^\0-\x7f]/.test(text)) throw unsupported(`${name} of text that is not ASCII`);
        meter.hold(BYTES_PER_CHAR * text.length);
        chars += text.length;
        if (path === "-") stdin = encode(text).toString("latin1");
        else await bash.fs.writeFile(absolute, encode(text));
      }
    }
    await meter.step(100_000 + COST_PER_CHAR * chars);
    const args = [
      ...given.flatMap(([option, value]) => (table.includes(`${option}=`) ? [`-${option}`, value] : [`-${option}`])),
      ...operands,
    ];
    const { stdout, stderr, exitCode } = await bash.exec(name, { args, stdin, stdinKind: "bytes" });
    if (exitCode !== 0) throw new Refusal(stderr.trim().replace(/, increase executionLimits.*/, ""));
    await process.print(stdout);
  };

export const BORROWED_PROGRAMS = Object.fromEntries(BORROWED.map(([name, borrowed]) => [name, borrow(name, borrowed)]));
