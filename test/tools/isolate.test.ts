import { expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { MemoryDisk } from "../../src/sandbox/isolate/memory-disk.ts";
import { openIsolate } from "./runners.ts";

/** Divides the caps on size and work for the rest of the test, so that reaching one takes little time. */
function shrinkCaps() {
  const before = { ...LIMITS };
  onTestFinished(() => void Object.assign(LIMITS, before));
  for (const cap of ["ValueBytes", "MemoryBytes", "Work", "BurstWork", "DiskBytes", "DiskEntries", "Processes"])
    LIMITS[`isolate${cap}`] = Math.floor(LIMITS[`isolate${cap}`] / 16);
}

const BIG = "x=$(printf '%190000s')";

test.each([
  ["endless recursion", "f() { f; }; f", /nest more than/],
  ["endless recursion in awk", "awk 'function f() { f() } BEGIN { f() }'", /nest more than/],
  ["a fork bomb", "f() { f | f & }; f", /processes run at once/],
  ["a script that runs itself", "echo 'bash s' > s; bash s", /processes run at once/],
  ["a value that keeps doubling", "x=a; while :; do x=$x$x; done", /a value has more than/],
  ["a huge width", "printf '%999999999s' x", /a value has more than/],
  ["an endless line", "yes | tr -d '\\n' | grep x", /a value has more than/],
  ["a hold space that keeps doubling", "seq 99999 | sed -zn ':a; H; g; ba'", /a value has more than/],
  [
    "a value in jq that shares its parts",
    "jq -n 'reduce range(99) as $i (0; [., .]) | length'",
    /a value has more than/,
  ],
  ["many large variables", `${BIG}; for i in {1..99}; do declare v$i="$x$i"; done`, /bytes of memory/],
  ["a large array", `${BIG}; for i in {1..99}; do a[i]=$x$i; done`, /bytes of memory/],
  [
    "text that takes two bytes a character",
    "x=$(printf '日%62000s'); for i in {1..15}; do a[i]=$x$i; done",
    /bytes of memory/,
  ],
  ["a large array in awk", `awk 'BEGIN { s = sprintf("%99999s", ""); for (;;) a[i++] = s i }'`, /bytes of memory/],
  ["a large array in jq", `jq -n '[range(1e9) | "x" * 99999]'`, /bytes of memory/],
  ["endless recursion in jq", "jq -n 'def f: f; f'", /bytes of memory/],
  ["a huge range", "echo {1..9999999999}", /bytes of memory/],
  ["sorting without end", "yes $(seq 999) | sort", /bytes of memory/],
  ["a pattern that unfolds", "echo a | grep -E '((a{1000}){1000}){1000}'", /a pattern has over/],
  ["a diff that takes quadratic time", "diff <(seq 2000) <(seq 2000 | tac)", /one operation needs/],
  ["texts on open descriptors", `${BIG}; for i in {1..99}; do exec {d}<<<"$x$i"; done`, /bytes of memory/],
  ["many open files", "printf '%99999s' > f; paste $(yes f | head -900)", /bytes of memory/],
  [
    "functions that keep their source",
    `${BIG}; x=$(tr " " a <<<"$x"); for i in {1..20}; do eval "f$i() { :; } #$x"; done`,
    /bytes of memory/,
  ],
  ["copies beyond the size of the disk", "head -c 600000 /dev/zero > f; for i in {1..9}; do cp f $i; done", /ENOSPC/],
  ["a width that unfolds", "printf '\\t' | expand -t 999999999", /a value has more than/],
  ["endless output that nobody sees", "yes > /dev/null", /the command needs over/],
])("%s ends with an error that names the limit", async (_, command, problem) => {
  shrinkCaps();
  const box = await openIsolate();
  const text = await box.error("bash", { command });
  expect(text).toMatch(problem);
  expect(text).toMatch(/a limit of this sandbox.*\n\[Exit code 126]$/);
  // All memory is free again.
  expect(await box.sh(`${BIG}; a=("$x" "$x"); echo alive`)).toBe("alive\n");
});

test.each([
  "awk 'BEGIN { for (i = 0; i < 90000; i++) for (j = 0; j < 90000; j++) x += j; print x }'",
  "awk 'function f(n) { return n < 2 ? n : f(n - 1) + f(n - 2) } BEGIN { print f(60) }'",
  "awk 'BEGIN { for (;;); }'",
  "jq -n 'range(1e5) as $a | range(1e5) | empty'",
  "jq -n 'until(false; .)'",
  "echo a | sed ':a; ba'",
  "for ((;;)); do x=1; done",
  "seq 1000000000 | tail -1",
  "cat /dev/urandom > /dev/null",
  "while :; do :; done & while :; do :; done",
])("a timeout stops %s, and what it printed before is kept", async (command) => {
  const box = await openIsolate();
  const text = await box.error("bash", { command: `echo before; ${command}`, timeout_ms: 100 });
  expect(text).toMatch(/^before\n\[The command timed out/);
});

test.each([
  ["sort -R f", "sort -R"],
  ["ln f g", "a hard link"],
  ["grep '\\(a\\)\\1' f", "a back-reference"],
  ["awk 'BEGIN { IGNORECASE = 1 }'", "awk: IGNORECASE"],
  ["jq -n builtins", "jq: builtins/0"],
  ["TZ=Asia/Tokyo date -d 2024-01-01", "the time zone Asia/Tokyo"],
  ["LC_ALL=C bash -c 'x=é; echo ${#x}'", "text that is not ASCII"],
  ["printf 'caf\\xe9' | file -", "not UTF-8"],
  ["set -o posix", "set -o posix"],
  ["cmp f f 1", "the extra operand '1'"],
])("nothing hides that %s is not simulated", async (command, cause) => {
  const box = await openIsolate();
  await box.put({ f: "aa\n", script: command });
  const hidings = [
    `x=$(${command})`,
    `{ ${command}; } 2>/dev/null | wc -l`,
    `${command} || true`,
    `${command} & wait`,
    `cat <(${command})`,
    "echo script | xargs bash",
  ];
  for (const hiding of hidings) {
    const text = await box.error("bash", { command: `${hiding}; touch after` });
    expect(text).toMatch(/^bash: .* is not supported in this sandbox.*\n\[Exit code 126]$/);
    expect(text).toContain(cause);
  }
  expect(await box.sh("ls")).toBe("f\nscript\n");
});

test("Huge output exhausts memory", async () => {
  const box = await openIsolate();
  await box.put({ f: "x".repeat(1_000_000) });
  const { text, live } = await box.call("bash", { command: "while :; do cat f; done" });
  expect(text.length).toBeLessThanOrEqual(LIMITS.toolResultBytes);
  expect(live.length).toBe(LIMITS.liveOutputBytes);
  expect(text.slice(-200)).toMatch(/the output has more than.*\n\[Exit code 126]$/);
});

test("a full disk loses nothing, and can be cleared", async () => {
  shrinkCaps();
  const box = await openIsolate();
  await box.put({ kept: "kept" });
  for (let size = LIMITS.isolateDiskBytes; size >= 1; size /= 2) {
    await box.call("write", { file_path: `fill/${size}`, content: "x".repeat(size) });
  }
  expect(await box.error("write", { file_path: "kept", content: "longer" })).toContain("ENOSPC");
  expect(await box.sh("seq 1 20000")).toMatch(/could not be saved: the disk may be full/);
  expect(await box.sh("rm -r fill; echo more >> kept; cat kept")).toBe("keptmore\n");
});

test("appending to a large file copies it each time", () => {
  const disk = new MemoryDisk();
  const log = disk.writeFile("/log", new Uint8Array(1_000_000));
  const buffers = new Set(Array.from({ length: 1000 }, () => (disk.append(log, "a line\n"), log.bytes.buffer)));
  expect([buffers.size, log.size]).toEqual([1, 1_007_000]);
});

test("a reader keeps a large file in memory after it is replaced", async () => {
  const box = await openIsolate();
  const command = "seq 99999 > f; { read line; echo new > g; mv g f; wc -l; } < f";
  expect(await box.error("bash", { command })).toContain(
    "reading on in f after it was replaced or removed is not supported",
  );
});

test("a folder cannot be moved to where its paths would be too long", () => {
  const disk = new MemoryDisk(20);
  disk.writeFile("/a/0123456789", "kept");
  expect(() => disk.move("/a", "/0123456789")).toThrow("ENAMETOOLONG");
  expect([...disk.list("/").keys()]).toEqual(["a"]);
});

test("a program says that it is simulated, and which options it has", async () => {
  const box = await openIsolate();
  expect(await box.sh("jq --version && comm --help")).toBe(
    "jq (simulated)\ncomm: simulated, with these options: -1 -2 -3\n",
  );
});

test("a syntax error hides that the lines before it did not run", async () => {
  const box = await openIsolate();
  expect(await box.error("bash", { command: "touch f\nfi" })).toContain("no line of the script was run");
});

test("files are capped by count", async () => {
  shrinkCaps();
  const box = await openIsolate();
  const problem = `at most ${LIMITS.isolateDiskEntries} files and directories`;
  await box.sh(`touch f{1..${LIMITS.isolateDiskEntries - 500}}`);
  expect(await box.error("bash", { command: "touch g{1..500}" })).toContain(problem);
  expect(await box.error("write", { file_path: "new", content: "" })).toContain(problem);
  await box.sh("mv f1 moved; rm f2");
  expect(await box.ok("write", { file_path: "new", content: "" })).toMatch(/^Created/);
});

test("saved output makes way for newer output", async () => {
  shrinkCaps();
  const box = await openIsolate();
  await box.put({ f: "x".repeat(0.75 * LIMITS.isolateValueBytes) });
  await box.sh("cat f");
  const newer = await box.sh("cat f");
  expect(newer).toContain(` ${await box.ok("glob", { pattern: "/tmp/belay-output/*" })}, `);
});

test.each(["git", "python3", "node"])("%s is plainly missing", async (program) => {
  const box = await openIsolate();
  expect(await box.error("bash", { command: program })).toBe(`bash: ${program}: command not found\n[Exit code 127]`);
});

test("no timer outlives a command", async () => {
  const box = await openIsolate();
  vi.useFakeTimers();
  try {
    const finished = box.sh("timeout 1 sleep 300; echo $?");
    await vi.advanceTimersByTimeAsync(2000);
    expect([await finished, vi.getTimerCount()]).toEqual(["124\n", 0]);
  } finally {
    vi.useRealTimers();
  }
});

test("disposing of the runner stops its calls", async () => {
  const box = await openIsolate();
  const finished = box.call("bash", { command: "sleep 300" });
  await box.sh("sleep 0.01", 1);
  box.runner.dispose();
  expect((await finished).text).toMatch(/interrupted/);
});
