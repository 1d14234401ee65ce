// The transcript has the standard output and the exit code of each command, from bash 5.2, GNU's tools, jq 1.6 and
// ripgrep. Its first command makes the files for the others.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openIsolate } from "./runners.ts";

const transcript = readFileSync(new URL("isolate-answers.txt", import.meta.url), "utf8");

const [setup, ...cases] = transcript
  .split(/^\$ /m)
  .slice(1)
  .map((entry) => {
    const [, command, output, status] = /^(.*(?:\n> .*)*)\n([^]*)\[(\d+)]\n+$/.exec(entry)!;
    return { command: command!.replaceAll("\n> ", "\n"), answer: `${output}[${status}]` };
  });

test.each(cases)("gives the real answer to $command", async ({ command, answer }) => {
  const box = await openIsolate();
  await box.put({ "/tmp/command": command });
  await box.sh(setup!.command);
  expect(await box.sh('bash /tmp/command 2>/dev/null; printf "[$?]"')).toBe(answer);
});
