import { randomUUID } from "node:crypto";
import { createReadStream, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { initScratch } from "./git.ts";
import { digestOf, fileFingerprint, linkTargetOf } from "./manifest.ts";

/** Versions of files, in a scratch folder. They are stored by checksum, so no name from a session becomes a path. */
export class Blobs {
  /** An empty repository, in which git can compare and merge them. */
  readonly gitDir: string;
  readonly #folder: string;

  constructor(scratch: string) {
    this.gitDir = join(scratch, "git");
    this.#folder = join(scratch, "blobs");
    mkdirSync(this.#folder);
    initScratch(this.gitDir);
  }

  /** Resolves to the fingerprint. */
  async add(content: Iterable<Uint8Array> | AsyncIterable<Uint8Array>, mode: number): Promise<string> {
    const draft = join(this.#folder, randomUUID());
    await writeFile(draft, content);
    const fingerprint = await fileFingerprint(createReadStream(draft), mode);
    await rename(draft, this.fileOf(fingerprint));
    return fingerprint;
  }

  has(fingerprint: string): boolean {
    return digestOf(fingerprint) === undefined || existsSync(this.fileOf(fingerprint));
  }

  /** The file with its content. As in git, that of a link is its target. */
  fileOf(fingerprint: string): string {
    const file = join(this.#folder, digestOf(fingerprint) ?? randomUUID());
    const target = linkTargetOf(fingerprint);
    if (target !== undefined) writeFileSync(file, target);
    return file;
  }
}
