import { expect, test } from "vitest";
import { createIsolateRunner } from "../../src/sandbox/isolate/index.ts";
import { Sandbox } from "./sandbox.ts";

test("the isolate runner works inside workerd", async () => {
  const box = new Sandbox(await createIsolateRunner());
  await box.put({ "src/a.json": '{"name":"é"}\r\n' });
  await box.ok("edit", { file_path: "src/a.json", old_string: "é", new_string: "😀" });
  expect(await box.ok("read", { file_path: "src/a.json" })).toBe('     1\t{"name":"😀"}');
  expect(await box.ok("glob", { pattern: "**/*.json" })).toBe("src/a.json");
  expect(await box.ok("grep", { pattern: "(?i)NAME" })).toBe('src/a.json:1:{"name":"😀"}');
  await box.sh("cd src; export NAME=$(jq -r .name a.json | sed 's/^/x/' | awk '{ print $1 }'); exit 0");
  expect(await box.sh("rg -l name; find . -type f | grep -c json")).toBe("a.json\n1\n");
  expect(await box.sh("seq 1 30000")).toMatch(/All 168894 bytes are in/);
  expect(await box.error("bash", { command: "echo a; sleep 300", timeout_ms: 200 })).toMatch(/^a\n.*timed out/);
  expect(await box.error("bash", { command: "while :; do echo >> /tmp/f; done", timeout_ms: 20 })).toMatch(/timed out/);
  expect(await box.error("bash", { command: "f() { f; }; f" })).toMatch(/a limit of this sandbox/);
  const nested = "awk 'BEGIN { for (i = 0; i < 90000; i++) for (j = 0; j < 90000; j++) x += j }'";
  expect(await box.error("bash", { command: nested, timeout_ms: 20 })).toMatch(/timed out/);
  expect(await box.sh("printf '\\xff' | gzip | gunzip | md5sum; echo a,b | column -ts,")).toBe(
    "00594fd4f42ba43fc1ca0427a0576295  -\na  b\n",
  );

  expect(await box.sh("pwd; echo $NAME; cat a.json")).toBe('/workspace/src\nx😀\n{"name":"😀"}\r\n');
});
