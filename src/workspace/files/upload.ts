import { Buffer } from "node:buffer";
import { messageOf } from "../../core/ports/faults.ts";
import type { Layer } from "../../core/ports/workspace.ts";
import { LIMITS } from "../../limits.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { UploadTarget } from "../../protocol/workspace.ts";
import { ByteReader, type Chunks, Malformed } from "../bytes.ts";
import type { Entry } from "../pack/entry.ts";
import type { PackRecord } from "../pack/records.ts";
import { comparePaths, fromText, parentOf, quote, WORKSPACE } from "../paths.ts";
import type { Shelf } from "../storage/shelf.ts";
import { Tree } from "../storage/tree.ts";
import { pathIn } from "./locate.ts";
import { inPathOrder, RUN_BYTES, type Runs, storeInRuns } from "./runs.ts";
import { TAR_BLOCK_BYTES } from "./tar-header.ts";
import { readTar } from "./tar-reader.ts";
import { tooLarge, UploadPlan } from "./upload-plan.ts";

export async function* receive(body: Chunks, size: number | undefined): AsyncGenerator<Uint8Array> {
  let received = 0;
  try {
    for await (const chunk of body) {
      received += chunk.length;
      if (received > LIMITS.uploadBytes) throw tooLarge(LIMITS.uploadBytes, "bytes");
      yield chunk;
    }
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(400, `The upload broke off: ${messageOf(error)}`);
  }
  if (received !== (size ?? received)) throw new ApiError(400, `The upload has ${received} bytes, not ${size}.`);
}

class Upload {
  readonly #shelf: Shelf;
  readonly #plan: UploadPlan;
  readonly #runs: Runs;
  readonly #held = new Map<string, PackRecord>();
  #heldBytes = 0;

  constructor(shelf: Shelf, plan: UploadPlan, runs: Runs) {
    this.#shelf = shelf;
    this.#plan = plan;
    this.#runs = runs;
  }

  async addFile(path: string, content: Chunks): Promise<void> {
    const entry = await this.#plan.fileAt(path);
    this.#plan.add(entry);
    this.#held.set(path, { entry, content });
    await this.#endRun();
  }

  async addTar(folder: string, reader: ByteReader): Promise<void> {
    const hardLinks: Entry[] = [];
    for await (const { entry: named, size, content } of readTar(reader)) {
      if (named.path.startsWith("/")) throw new Malformed(`${quote(named.path)} is an absolute path`);
      const isHardLink = named.kind === "file" && named.link !== "";
      const link = isHardLink ? pathIn(folder, named.link) : named.link;
      const entry = { ...named, path: pathIn(folder, named.path), link };
      this.#plan.add(entry);
      if (isHardLink) hardLinks.push(entry);
      else await this.#hold(entry, size, content);
    }
    await this.#endRun();
    await this.#addCopies(hardLinks.filter((entry) => this.#plan.entryAt(entry.path) === entry));
  }

  /** In the order of the files that they copy, so that the runs are read back in one pass. */
  async #addCopies(hardLinks: readonly Entry[]): Promise<void> {
    if (hardLinks.length === 0) return;
    const tree = await Tree.open(this.#shelf, this.#runs.layers);
    try {
      let previous: Entry | undefined;
      for (const entry of hardLinks.toSorted((a, b) => comparePaths(a.link, b.link))) {
        const node = await tree.find(entry.link);
        if (node?.entry.kind !== "file") throw new Malformed(`${quote(entry.path)} links to a file that it lacks`);
        const twin = previous?.link === entry.link ? this.#held.get(previous.path) : undefined;
        await this.#hold({ ...entry, link: "" }, node.size, twin?.content ?? node.layer.content(node));
        previous = entry;
      }
      await this.#endRun();
    } finally {
      await tree.close();
    }
  }

  async #hold(entry: Entry, size: number, content: Chunks): Promise<void> {
    this.#plan.countContent(size);
    this.#heldBytes += TAR_BLOCK_BYTES + size;
    if (this.#heldBytes <= RUN_BYTES) {
      // A copy, so that a small file does not keep a whole block alive.
      this.#held.set(entry.path, { entry, content: [Buffer.concat(await Array.fromAsync(content))] });
      return;
    }
    // The member that overflows a run is its last to arrive, so it can be streamed.
    this.#held.set(entry.path, { entry, content });
    await this.#endRun();
  }

  async #endRun(): Promise<void> {
    if (this.#held.size === 0) return;
    // The iteration also visits the parents that it adds.
    for (const path of this.#held.keys()) {
      const entry = this.#plan.entryAt(parentOf(path));
      if (entry) this.#held.set(entry.path, { entry, content: [] });
    }
    const records = inPathOrder(this.#held.values());
    this.#held.clear();
    this.#heldBytes = 0;
    for (const { entry } of records) await this.#plan.fitToWorkspace(entry);
    await this.#runs.add(records);
  }
}

/** Stores an upload as one layer that goes on top of `layers`. */
export async function storeUpload(
  shelf: Shelf,
  layers: readonly Layer[],
  target: UploadTarget,
  body: Chunks,
): Promise<Layer> {
  const path = pathIn(WORKSPACE, fromText(target.path));
  if (!target.format && target.path.endsWith("/")) {
    throw new ApiError(400, "The path ends in a slash. Add the name of the file, or send a tar with format=tar.");
  }
  if ((target.size ?? 0) > LIMITS.uploadBytes) throw tooLarge(LIMITS.uploadBytes, "bytes");
  const plan = new UploadPlan(await Tree.open(shelf, layers));
  const reader = new ByteReader(receive(body, target.size));
  try {
    return await storeInRuns(shelf, layers, (runs) => {
      const upload = new Upload(shelf, plan, runs);
      return target.format ? upload.addTar(path, reader) : upload.addFile(path, reader.rest());
    });
  } catch (error) {
    throw error instanceof Malformed ? new ApiError(400, `The tar cannot be unpacked: ${error.message}.`) : error;
  } finally {
    await reader.close();
  }
}
