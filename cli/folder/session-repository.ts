import { existsSync, readFileSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { initScratch, linesOf, scratchGit } from "./git.ts";

/** Only data. Settings, hooks, attributes and pointers to other folders (`commondir`, `alternates`) are never copied. */
const PARTS = [
  /^objects\/([\da-f]{2}\/[\da-f]{38,62}|pack\/[\w-]+\.(pack|idx))$/,
  /^(HEAD|packed-refs|shallow|index|sharedindex\.[\da-f]+|logs\/refs\/stash)$/,
  /^refs\/(heads|tags)\/./,
];

export interface TreeEntry {
  mode: string;
  id: string;
}

/** The objects and refs of a repository in a session, in a bare repository whose settings are ours. */
export class SessionRepository {
  readonly gitDir: string;
  #objectFormat = "sha1";
  #isReady = false;
  #tracked: Set<string> | undefined;

  constructor(gitDir: string) {
    this.gitDir = gitDir;
  }

  /** Whether the file at this path in a `.git` is one to add. */
  static takes(name: string): boolean {
    return PARTS.some((part) => part.test(name));
  }

  async add(name: string, content: AsyncIterable<Uint8Array>): Promise<void> {
    if (/^objects\/.*[\da-f]{62}/.test(name)) this.#objectFormat = "sha256";
    await mkdir(dirname(join(this.gitDir, name)), { recursive: true });
    await writeFile(join(this.gitDir, name), content);
  }

  git(args: string[], input?: string, highestStatus?: number): Buffer {
    if (!this.#isReady) initScratch(this.gitDir, this.#objectFormat);
    this.#isReady = true;
    return scratchGit(this.gitDir, args, { input, highestStatus }).stdout;
  }

  /** Undefined before the first commit. */
  head(): string | undefined {
    return linesOf(this.git(["rev-parse", "--quiet", "--verify", "HEAD^{commit}"], "", 1))[0];
  }

  tracks(path: string): boolean {
    this.#tracked ??= new Set(linesOf(this.git(["ls-files", "-z", "--sparse"]), "\0"));
    return this.#tracked.has(path);
  }

  /** The files of HEAD, by path. */
  committed(): Map<string, TreeEntry> {
    const head = this.head();
    const rows = head === undefined ? [] : linesOf(this.git(["ls-tree", "-rz", head]), "\0");
    return new Map(
      rows.flatMap((row) => {
        const [, mode = "", id = "", path] = /^(\d+) blob (\w+)\t(.*)$/s.exec(row) ?? [];
        return path === undefined ? [] : [[path, { mode, id }]];
      }),
    );
  }

  /** Oldest first. */
  stashes(): string[] {
    const log = join(this.gitDir, "logs/refs/stash");
    return existsSync(log) ? (readFileSync(log, "utf8").match(/(?<=^[\da-f]+ )[\da-f]+/gm) ?? []) : [];
  }

  /** All that keeps a commit, by the name that it comes back under: `heads/NAME`, `tags/NAME`, `stash/N`, `detached`. */
  tips(): Map<string, string> {
    const refs = linesOf(
      this.git(["for-each-ref", "--format=%(refname:lstrip=1) %(objectname)", "refs/heads", "refs/tags"]),
    );
    const tips = new Map(refs.map((line) => line.split(" ", 2) as [string, string]));
    for (const [index, id] of this.stashes().entries()) tips.set(`stash/${index + 1}`, id);
    const head = this.head();
    if (head !== undefined && ![...tips.values()].includes(head)) tips.set("detached", head);
    return tips;
  }

  /** The objects that are only in stashes, or on branches that are not checked out. */
  setAside(): Set<string> {
    const head = this.head();
    const input = [...this.tips().values(), ...(head === undefined ? [] : [`^${head}`])].map((id) => `${id}\n`);
    const list = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"];
    return new Set(linesOf(this.git(list, input.join(""))));
  }
}
