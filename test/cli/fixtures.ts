import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { onTestFinished } from "vitest";

// Git, here and in the code under test, must not read the developer's own settings.
Object.assign(process.env, { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", XDG_CONFIG_HOME: "/dev/null" });

export function put(root: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

/** A folder that lasts for one test. */
export function folderOf(files: Record<string, string | Buffer> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "belay-cli-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  return put(root, files);
}

/** The text of each plain file outside `.git`. */
export function contentsOf(root: string) {
  const files = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)))
    .filter((path) => !path.startsWith(".git/"));
  return Object.fromEntries(files.map((path) => [path, readFileSync(join(root, path), "utf8")]));
}

export function git(root: string, ...args: string[]) {
  const settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"];
  const options = { cwd: root, encoding: "utf8", stdio: "pipe" } as const;
  return execFileSync("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], options);
}

export function repositoryOf(files: Record<string, string>) {
  const root = folderOf(files);
  git(root, "init", "-b", "main");
  git(root, "add", ".");
  git(root, "commit", "-m", "first");
  return root;
}
