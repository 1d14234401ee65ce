import { checkLength, type Meter } from "../system/meter.ts";
import { escapeGlob } from "../system/patterns.ts";
import { escapeRegex } from "../system/regex.ts";

/** Only what came from an expansion outside quotes is split, and only what is not quoted can be a pattern. */
export interface Piece {
  text: string;
  /** A `break` lies between the elements of `"$@"`. Its text joins them where there can be only one field. */
  kind: "quoted" | "literal" | "expanded" | "break";
}

export const SPACES = " \t\n";

export function joinPieces(pieces: readonly Piece[], escape?: (text: string) => string): string {
  checkLength(pieces.reduce((sum, { text }) => sum + text.length, 0));
  return pieces.map(({ text, kind }) => (escape && kind === "quoted" ? escape(text) : text)).join("");
}

export const patternOf = (pieces: readonly Piece[]): string => joinPieces(pieces, escapeGlob);

/** Matches one separator of `IFS`, with the white space around it. The group is there if it is not only space. */
export function separatorPattern(separators: string): RegExp {
  const set = (chars: string[]): string => `[${escapeRegex(chars.join("")).replaceAll("-", "\\-")}]`;
  const chars = [...new Set(separators)];
  const [space, other] = [
    set(chars.filter((char) => SPACES.includes(char))),
    set(chars.filter((char) => !SPACES.includes(char))),
  ];
  return new RegExp(`(?=${set(chars)})${space}*(${other}${space}*)?`, "gu");
}

export function* splitFields(pieces: readonly Piece[], separators: string, meter: Meter): Generator<Piece[]> {
  let field: Piece[] = [];
  let pattern: RegExp | undefined;
  /** White space ended the last field, and a separator that comes next is part of it. */
  let isAfterSpace = false;
  const [joiner = " "] = separators;
  for (const [index, given] of pieces.entries()) {
    // Bash joins an unquoted list with the first separator and then splits it, which can leave empty fields.
    const isJoined = given.kind === "break" && pieces[index - 1]?.kind === "expanded" && !SPACES.includes(joiner);
    const piece: Piece = isJoined ? { text: joiner, kind: "expanded" } : given;
    if (piece.kind === "break") {
      if (field.length > 0) yield field;
      field = [];
    } else if (piece.kind === "expanded") {
      meter.charge(100 + piece.text.length + separators.length);
      let start = 0;
      for (const match of piece.text.matchAll((pattern ??= separatorPattern(separators)))) {
        if (match.index > start) field.push({ text: piece.text.slice(start, match.index), kind: "literal" });
        const ends: boolean = field.length > 0;
        if (ends || (match[1] && !isAfterSpace)) yield field;
        isAfterSpace = !match[1] && (ends || isAfterSpace);
        field = [];
        start = match.index + match[0].length;
      }
      if (start < piece.text.length) field.push({ text: piece.text.slice(start), kind: "literal" });
    } else if (piece.kind === "quoted" || piece.text !== "") field.push(piece);
  }
  if (field.length > 0) yield field;
}
