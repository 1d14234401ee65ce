import type { HereDoc, ParsedScript, ProcessSubstitutionPart, Word, WordPart } from "unbash";
import { Failure, unsupported } from "../system/errors.ts";
import { unescape } from "../system/format.ts";
import { COST, type Meter } from "../system/meter.ts";
import { hasWildcard } from "../system/patterns.ts";
import { Regexes } from "../system/regex.ts";
import { Capture, Pipe } from "../system/streams.ts";
import { concat, replaceEach, tokens, trimEnd } from "../system/text.ts";
import { expandBraces } from "./braces.ts";
import { joinPieces, patternOf, type Piece, splitFields } from "./fields.ts";
import { expandParameter, type Operands } from "./parameters.ts";
import { matchPaths } from "./pathnames.ts";
import type { Item, Shell } from "./shell.ts";
import { parseDocument, parseWord, partsOf } from "./syntax.ts";

const FIRST_SUBSTITUTED_DESCRIPTOR = 63;
const LEADING_TILDE = /^~([-+]?)(?=\/|$)/;
const ASSIGNED_TILDE = /(?<=^|:)~([-+]?)(?=[/:]|$)/g;
/** In an argument that looks like an assignment. */
const ARGUMENT_TILDE = /(?<=^\w+=|:)~([-+]?)(?=[/:]|$)/g;
/** `"$@"` is no field at all if there are no arguments. */
const LIST = /^\$(@|\{!?(@|\w+\[@\])|\{!\w+@\})/;

/** Expands the words of one command, and holds their memory and their process substitutions until it is closed. */
export class Expansion implements Operands {
  readonly shell: Shell;
  readonly meter: Meter;
  readonly regexes: Regexes;
  /** Of the last `$(...)`. */
  status: number | undefined;
  /** Each closes the shell's end of a process substitution. */
  closers: (() => void)[] = [];

  static async during<T>(shell: Shell, work: (expansion: Expansion) => Promise<T>): Promise<T> {
    const expansion = new Expansion(shell);
    try {
      await shell.meter.step(COST.command / 2);
      return await work(expansion);
    } finally {
      for (const close of expansion.closers) close();
      expansion.meter.close();
    }
  }

  private constructor(shell: Shell) {
    this.shell = shell;
    this.meter = shell.meter.part();
    this.regexes = new Regexes(this.meter);
  }

  /** With braces, splitting and pathnames. */
  async fields(words: readonly Word[], fields: string[] = []): Promise<string[]> {
    for (const word of words) {
      const texts = expandBraces(word, this.meter);
      if (!texts) await this.#addFields(word, fields);
      for (const text of texts ?? []) await this.#addFields(parseWord(text, this.meter), fields);
    }
    return fields;
  }

  pieces(word: Word, quoted = false): Promise<Piece[]> {
    return this.#expand(partsOf(word), quoted, quoted ? undefined : LEADING_TILDE);
  }

  async text(word: Word): Promise<string> {
    return joinPieces(await this.pieces(word));
  }

  async pattern(word: Word): Promise<string> {
    return patternOf(await this.pieces(word));
  }

  async assigned(word: Word): Promise<string> {
    return joinPieces(await this.#expand(partsOf(word), false, ASSIGNED_TILDE));
  }

  async items(elements: readonly Word[]): Promise<Item[]> {
    const items: Item[] = [];
    for (const element of elements) {
      const pieces = /^\[.*\]\+?=/s.test(element.text) ? await this.pieces(element) : [];
      const masked = pieces.map(({ text, kind }) => (kind === "literal" ? text : "x".repeat(text.length))).join("");
      const end = /\](\+?)=/.exec(masked);
      const text = joinPieces(pieces);
      if (!end) for (const value of await this.fields([element])) items.push({ value });
      else
        items.push({ key: text.slice(1, end.index), value: text.slice(end.index + end[0].length), append: !!end[1] });
    }
    return items;
  }

  async document({ operator, delimiter, body }: HereDoc): Promise<string> {
    const text = this.meter.keep(operator === "<<-" ? body.text.replace(/^\t+/gm, "") : body.text);
    if (delimiter?.quoted || !/[$`\\]/.test(text)) return text;
    return this.#lines(text.replace(/\n$/, ""));
  }

  /** Expands `text` as a here-document, which adds a newline. */
  async #lines(text: string): Promise<string> {
    return joinPieces(await this.#expand(parseDocument(text, this.meter), true));
  }

  async arithmetic(source: string): Promise<bigint> {
    if (!/[$`'"]/.test(source)) return this.shell.arithmetic(source);
    let [text, depth] = ["", 0];
    const unquote = ([char]: RegExpExecArray): string => {
      depth += char === "[" ? 1 : char === "]" ? -1 : 0;
      return char === '"' || (char === "'" && depth > 0) ? "" : char;
    };
    for (const part of parseDocument(source, this.meter)) {
      let added = joinPieces(await this.#expand([part], true));
      if (part.type === "Literal") added = replaceEach(added, /[[\]'"]/g, this.meter, unquote);
      // An expansion in a subscript may be a key with any characters.
      else if (depth > 0) added = replaceEach(added, /[[\]\\]/g, this.meter, ([char]) => `\\${char}`);
      text = concat(text, added, this.meter);
    }
    return this.shell.arithmetic(text);
  }

  async #addFields(word: Word, fields: string[]): Promise<void> {
    const { shell, meter } = this;
    const tilde = /^\w+=/.test(word.text) ? ARGUMENT_TILDE : LEADING_TILDE;
    for (const field of splitFields(await this.#expand(partsOf(word), false, tilde), shell.separators, meter)) {
      await meter.step(COST.line);
      const text = joinPieces(field);
      const mayMatch =
        !shell.options.has("noglob") && field.some((piece) => piece.kind !== "quoted" && /[*?[(]/.test(piece.text));
      const pattern = mayMatch && patternOf(field);
      if (pattern && hasWildcard(pattern)) {
        const paths = await matchPaths(pattern, shell.files, shell.options, meter);
        if (paths.length === 0 && shell.options.has("failglob")) throw new Failure(`no match: ${text}`);
        for (const path of paths) fields.push(path);
        if (paths.length > 0 || shell.options.has("nullglob")) continue;
      }
      // The text itself is held as a piece.
      meter.keep("");
      fields.push(text);
    }
  }

  async #expand(parts: readonly WordPart[], quoted: boolean, tilde?: RegExp, pieces: Piece[] = []): Promise<Piece[]> {
    for (const [index, part] of parts.entries()) {
      // The parser reads a nested part again at each level.
      if (!/Literal|SingleQuoted/.test(part.type)) await this.meter.step(10 * part.text.length);
      const mayHaveTilde = part.type === "Literal" && (index === 0 || tilde?.global) && part.text.includes("~");
      const added = tilde && mayHaveTilde ? this.#withHome(part.text, tilde) : await this.#part(part, quoted);
      for (const piece of added) {
        this.meter.charge(COST.item + piece.text.length / 8);
        this.meter.hold(piece.text.length);
        pieces.push(piece);
      }
    }
    return pieces;
  }

  #withHome(source: string, tilde: RegExp): Piece[] {
    if (/^~root\b/.test(source)) throw unsupported("~root");
    const home = (sign: string): Piece => ({
      text: this.shell.get({ "+": "PWD", "-": "OLDPWD" }[sign] ?? "HOME") ?? `~${sign}`,
      kind: "quoted",
    });
    return source.split(tilde).flatMap((text, index) => (index % 2 === 1 ? [home(text)] : this.#literal(text)));
  }

  #literal(source: string): Piece[] {
    if (!source.includes("\\")) return [{ text: source, kind: "literal" }];
    return tokens(source, /\\.|[^\\]+|\\/gsu, this.meter)
      .filter((text) => text !== "\\\n")
      .map((text) => (/^\\./s.test(text) ? { text: text.slice(1), kind: "quoted" } : { text, kind: "literal" }));
  }

  async #part(part: WordPart, quoted: boolean): Promise<Piece[]> {
    const kind = quoted ? "quoted" : "expanded";
    const around = async (open: string, parts: readonly WordPart[], close: string): Promise<Piece[]> => [
      { text: open, kind: "literal" },
      ...(await this.#expand(parts, quoted)),
      { text: close, kind: "literal" },
    ];
    switch (part.type) {
      case "Literal":
        return quoted ? [{ text: part.value, kind }] : this.#literal(part.text);
      case "SingleQuoted":
        // In a here-document's `${name:-'text'}`, the quotes are text like any other.
        if (quoted) return [{ text: (await this.#lines(part.text)).slice(0, -1), kind }];
        return [{ text: part.value, kind: "quoted" }];
      case "AnsiCQuoted":
        return [{ text: unescape(part.text.slice(2, -1), "quotes", this.meter).replace(/\0.*/s, ""), kind: "quoted" }];
      case "DoubleQuoted":
      case "LocaleString": {
        const inner = await this.#expand(part.parts, true);
        // The caller counts them again.
        for (const { text } of inner) this.meter.hold(-text.length);
        return inner.length > 0 || part.parts.some(({ text }) => LIST.test(text))
          ? inner
          : [{ text: "", kind: "quoted" }];
      }
      case "Glob":
      case "BraceExpansion":
      case "ExtendedGlob": {
        if (quoted && !part.parts) return [{ text: part.text, kind }];
        if (!part.parts) return this.#literal(part.text);
        return around(part.text.slice(0, part.type === "ExtendedGlob" ? 2 : 1), part.parts, part.text.slice(-1));
      }
      case "SimpleExpansion":
        return expandParameter({ text: part.text, parameter: part.text.slice(1) }, quoted, this);
      case "ParameterExpansion":
        return expandParameter(part, quoted, this);
      case "ArithmeticExpansion": {
        const source = part.text.startsWith("$[") ? part.text.slice(2, -1) : part.text.slice(3, -2);
        return [{ text: String(await this.arithmetic(source)), kind }];
      }
      case "CommandExpansion":
        if (part.text.startsWith("${")) throw new Failure(`${part.text}: bad substitution`);
        return [{ text: trimEnd((await this.#output(part.script)).replaceAll("\0", ""), "\n"), kind }];
      case "ProcessSubstitution":
        return [{ text: this.#substituteProcess(part), kind: "quoted" }];
    }
  }

  async #output(script: ParsedScript | undefined): Promise<string> {
    const { interpreter } = this.shell;
    const child = this.shell.fork();
    child.background = new Set();
    if (!child.options.has("inherit_errexit")) child.options.delete("errexit");
    const only = script?.commands.length === 1 ? script.commands[0]?.command : undefined;
    const [redirect] = only?.type === "Command" && !only.name && only.prefix.length === 1 ? only.redirects : [];
    // `$(<file)`
    const file = redirect?.operator === "<" && redirect.target && (await this.text(redirect.target));
    const work = (): Promise<number> =>
      file ? child.launch(["/bin/cat", "--", file], child.meter) : interpreter.runScript(child, script);
    return Capture.all(this.meter, async (output) => {
      child.point(1, output);
      this.status = this.shell.status = await interpreter.live(child, work);
      await child.backgroundEnded();
    });
  }

  #substituteProcess({ operator, script }: ProcessSubstitutionPart): string {
    const { shell } = this;
    const { interpreter } = shell;
    const pipe = new Pipe();
    const reads = operator === "<";
    const child = shell.fork({ isConcurrent: true });
    child.point(reads ? 1 : 0, reads ? pipe.writer : pipe.reader);
    const life = interpreter.live(child, () => interpreter.runScript(child, script));
    shell.detach(life.finally(() => (reads ? pipe.closeWriter() : pipe.closeReader())));

    let descriptor = FIRST_SUBSTITUTED_DESCRIPTOR;
    while (shell.descriptors.has(descriptor)) descriptor++;
    shell.point(descriptor, reads ? pipe.reader : pipe.writer);
    this.closers.push(() => {
      shell.point(descriptor, undefined);
      if (reads) pipe.closeReader();
      else pipe.closeWriter();
    });
    return `/dev/fd/${descriptor}`;
  }
}
