import { describe, expect, test } from "vitest";
import { decide, judge, rows } from "./support.ts";

const RULES = [
  { action: "deny", path: ".env*" },
  { action: "deny", path: "~/.ssh" },
  { action: "deny", path: "config/prod.yml", access: "write" },
  { action: "ask", path: "*.pem", access: "read" },
];

test.each([
  ["read", { file_path: ".env" }, "deny"],
  ["read", { file_path: "/mnt/app/.env.local" }, "deny"],
  ["read", { file_path: "src/../.env/" }, "deny"],
  ["read", { file_path: ".env/../a" }, "allow"],
  ["read", { file_path: "a.env" }, "allow"],
  ["read", { file_path: "~/.ssh/id" }, "deny"],
  ["read", { file_path: "/root/.ssh/id" }, "deny"],
  ["read", { file_path: "../home/belay/.ssh/id" }, "deny"],
  ["read", { file_path: ".ssh/id" }, "allow"],
  ["read", { file_path: "config/prod.yml" }, "allow"],
  ["write", { file_path: "/workspace//config/./prod.yml" }, "deny"],
  ["write", { file_path: "~/../workspace/config/prod.yml" }, "deny"],
  ["write", { file_path: "~/../../workspace/config/prod.yml" }, "deny"],
  ["write", { file_path: "app/config/prod.yml" }, "allow"],
  ["write", { file_path: "key.pem" }, "allow"],
  ["edit", { file_path: "key.pem" }, "ask"],
  ["edit", { file_path: "config/prod.yml" }, "deny"],
  ["grep", { pattern: "a", path: ".env" }, "deny"],
  ["grep", { pattern: ".env" }, "allow"],
  ["glob", { pattern: ".ssh/*", path: "~" }, "deny"],
  ["glob", { pattern: "/root/.ssh/*" }, "deny"],
  ["glob", { pattern: "**/*.ts" }, "allow"],
])("%s of %j gets %s", async (tool, input, decision) => {
  expect((await judge(RULES, "always_allow", tool, input)).decision).toBe(decision);
});

describe("paths in commands", () => {
  test.each(
    rows({
      deny: [
        "cat .env",
        "cat < '.e'nv",
        "cat {a,.env}",
        'cat "$dir/.env"',
        "cat $HOME/.ssh/id",
        "cd ~ && cat .ssh/id",
        "source .env",
        "node --env-file=.env a.js",
        "git show HEAD:.env",
        "grep KEY .env",
        "sudo cp .env /tmp",
        "echo a > config/prod.yml",
        "cd config && tee prod.yml",
        "env -C config touch prod.yml",
        "sed -i s/a/b/ config/prod.yml",
        "cp /tmp/prod.yml config/",
        "mv config/prod.yml old",
      ],
      ask: [
        "cat .e*",
        "cat $file",
        "cat keys/*",
        "ls | xargs cat",
        'echo a > "$out"',
        'echo a > "$dir/prod.yml"',
        "rm -r config",
        "rm config/*.yml",
        "(cd /tmp); touch config/prod.yml",
        "python fix.py config/prod.yml",
        "cat key.pem",
      ],
      allow: [
        "cat config/prod.yml",
        "cp config/prod.yml /tmp/copy",
        "cat src/*.ts",
        'cat "$dir/notes.md"',
        "echo .env >> .gitignore",
        "grep -rn .env src",
        "echo $PATH",
        'git commit -m "$(cat message)"',
        "rm -rf build",
        "mkdir -p src/{a,b}",
        "touch key.pem",
      ],
    }),
  )("%s: %s", async (decision, command) => {
    expect(await decide(RULES, "always_allow", command)).toBe(decision);
  });
});

test("a line that names too many places asks", async () => {
  expect(await decide(RULES, "always_allow", `${"cd a;".repeat(500)} cat b`)).toBe("ask");
});

test("a bare name does not match the workspace's own folder", async () => {
  const rules = [{ action: "deny", path: "work*" }];
  expect(await decide(rules, "always_allow", "cat a")).toBe("allow");
  expect(await decide(rules, "always_allow", "cat worker/a")).toBe("deny");
});

describe("auto", () => {
  const rules = [
    { action: "allow", path: "src/**" },
    { action: "allow", path: "*.md", access: "write" },
    { action: "allow", path: "lib", access: "read" },
  ];

  test.each([
    ["read", "/etc/hosts", "allow"],
    ["write", "src/a/.b.ts", "allow"],
    ["edit", "docs/a.md", "allow"],
    ["write", "src/../a.ts", "ask"],
    ["write", "srcs/a.ts", "ask"],
    ["write", "/etc/a.md", "ask"],
    ["write", "~/a.md", "ask"],
    ["edit", "lib/a.ts", "ask"],
  ])("%s of %s gets %s", async (tool, file_path, decision) => {
    expect((await judge(rules, "auto", tool, { file_path })).decision).toBe(decision);
  });

  test.each(
    rows({
      allow: ["echo a > src/a.ts", "cd docs && ls > a.md"],
      ask: ["rm src/a.ts", 'ls > "src/$name"', "cd /etc && ls > a.md", "cd $dir; ls > ../../a.md", "ls > ~root/a.md"],
    }),
  )("%s: %s", async (decision, command) => {
    expect(await decide(rules, "auto", command)).toBe(decision);
  });
});
