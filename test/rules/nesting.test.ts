import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { available } from "../support/programs.ts";
import { decide, judge } from "./support.ts";

const NO_TOUCH = [{ action: "deny", command: "touch" }];
const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Each runs the script that it is given. */
const PLACES = [
  (script) => `true && ${script}`,
  (script) => `false || { ${script}\n}`,
  (script) => `echo a | ( ${script}\n)`,
  (script) => `{ ${script}\n} & wait`,
  (script) => `if ${script}\nthen :; fi`,
  (script) => `for a in $( ${script}\n); do :; done`,
  (script) => `case a in $( ${script}\n)) ;; esac`,
  (script) => `case a in a) ${script}\n;; esac`,
  (script) => `a=$( ${script}\n)`,
  (script) => `a=(b "$( ${script}\n)")`,
  (script) => `export a="$( ${script}\n)"`,
  (script) => `echo "\${unset:-$( ${script}\n)}"`,
  (script) => `echo $(( $( ${script}\n) + 1 ))`,
  (script) => `echo {a,"$( ${script}\n)"}`,
  (script) => `[[ -n $( ${script}\n) ]]`,
  (script) => `cat <( ${script}\n)`,
  (script) => `cat <<< "$( ${script}\n)"`,
  (script) => `true 2> "/dev/null$( ${script}\n)"`,
  (script) => `cat <<END${script.length}\n$( ${script}\n)\nEND${script.length}\n:`,
  (script) => `bash <<'END${script.length}'\n${script}\nEND${script.length}\n:`,
  (script) => `echo \`${script.replaceAll(/[\\`$]/g, "\\$&")}\``,
  (script) => `f${script.length}() { ${script}\n}; f${script.length}`,
  (script) => `eval ${quote(script)}`,
  (script) => `bash -c ${quote(script)}`,
  (script) => `env a=b nice -n 1 bash -c ${quote(script)}`,
  (script) => `echo a | xargs bash -c ${quote(script)}`,
  (script) => `( trap ${quote(script)} EXIT )`,
];

const nesting = fc.array(fc.constantFrom(...PLACES), { maxLength: 4 });
const nest = (places, script) => places.reduce((inner, place) => place(inner), script);

test("a denied command is found at any depth, and its harmless twin is left alone", async () => {
  await fc.assert(
    fc.asyncProperty(nesting, async (places) => {
      expect(await decide(NO_TOUCH, "always_allow", nest(places, "touch x"))).toBe("deny");
      expect(await decide([], "auto", nest(places, "touch x"))).toBe("ask");
      expect(await decide(NO_TOUCH, "always_allow", nest(places, "echo touch x"))).not.toBe("deny");
    }),
    { numRuns: 1000 },
  );
});

const hasBash = available("bash", spawnSync("bash", ["-c", ":"]).error?.message);

test.runIf(hasBash)("real bash runs the command in each of those places", ({ onTestFinished }) => {
  const cwd = mkdtempSync(join(tmpdir(), "belay-rules-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [index, place] of PLACES.entries()) {
    const script = place(`touch ${index}`);
    spawnSync("bash", ["-c", script], { cwd, env: { PATH: process.env.PATH }, stdio: "ignore" });
    expect(existsSync(join(cwd, String(index))), script).toBe(true);
  }
});

test("any input gets a verdict without a fault inside", async () => {
  const pieces = [
    ..."$(){}[]<>|&;'\"`\\*~/=# \n\0\ud800".split(""),
    "<<",
    "..",
    "cd ",
    "eval ",
    "env ",
    "cp ",
    "-c",
    "a",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" }).map((parts) => parts.join(""));
  const value = fc.oneof({ arbitrary: text, weight: 9 }, fc.jsonValue());
  const tool = fc.constantFrom("bash", "bash", "bash", "read", "write", "edit", "glob", "grep");
  const rules = [...NO_TOUCH, { action: "ask", path: "a/**/[b-c]*" }, { action: "allow", path: "**" }];
  await fc.assert(
    fc.asyncProperty(tool, value, async (name, given) => {
      const input = { command: given, file_path: given, path: given, pattern: given };
      expect((await judge(rules, "auto", name, input)).reason).not.toContain("could not be checked");
    }),
    { numRuns: 2000 },
  );
});
