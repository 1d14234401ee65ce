// A tar comes in any order and a pack is sorted, so an upload is sorted in runs that fit in memory, which are merged.

import { messageOf, StepFailed } from "../../core/ports/faults.ts";
import type { Layer } from "../../core/ports/workspace.ts";
import { LIMITS } from "../../limits.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { UploadTarget } from "../../protocol/workspace.ts";
import { ByteReader, type Chunks, gather, Malformed } from "../bytes.ts";
import { checkCapacity, WORKSPACE_CAPACITY } from "../capacity.ts";
import type { Entry } from "../pack/entry.ts";
import { type PackRecord, writePack } from "../pack/records.ts";
import { comparePaths, fromText, parentOf, quote, WORKSPACE } from "../paths.ts";
import type { Shelf } from "../storage/shelf.ts";
import { Tree } from "../storage/tree.ts";
import { pathIn } from "./locate.ts";
import { TAR_BLOCK_BYTES } from "./tar-header.ts";
import { readTar } from "./tar-reader.ts";
import { tooLarge, UploadPlan } from "./upload-plan.ts";

export const RUN_BYTES = 8 * 2 ** 20;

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
  readonly runs: Layer[] = [];
  readonly #shelf: Shelf;
  readonly #plan: UploadPlan;
  readonly #held = new Map<string, PackRecord>();

  constructor(shelf: Shelf, plan: UploadPlan) {
    this.#shelf = shelf;
    this.#plan = plan;
  }

  async addFile(path: string, content: Chunks): Promise<void> {
    const entry = await this.#plan.fileAt(path);
    await this.#plan.add(entry);
    this.#held.set(path, { entry, content });
    await this.#endRun();
  }

  async addTar(folder: string, reader: ByteReader): Promise<void> {
    const hardLinks: Entry[] = [];
    let heldBytes = 0;
    for await (const member of readTar(reader)) {
      const named = member.entry;
      if (named.path.startsWith("/")) throw new Malformed(`${quote(named.path)} is an absolute path`);
      const entry = { ...named, path: pathIn(folder, named.path) };
      await this.#plan.add(entry);
      this.#plan.countContent(member.size);
      heldBytes += TAR_BLOCK_BYTES + member.size;
      if (entry.kind === "file" && entry.link !== "") {
        hardLinks.push(Object.assign(entry, { link: pathIn(folder, entry.link) }));
      } else if (heldBytes <= RUN_BYTES) {
        this.#held.set(entry.path, { entry, content: [await gather(member.content)] });
      } else {
        // The member that overflows a run is its last to arrive, so it can be streamed.
        this.#held.set(entry.path, { entry, content: member.content });
        await this.#endRun();
        heldBytes = 0;
      }
    }
    if (this.#held.size > 0 || this.runs.length === 0) await this.#endRun();
    if (hardLinks.length > 0) await this.#addCopies(hardLinks);
  }

  async #addCopies(hardLinks: readonly Entry[]): Promise<void> {
    const tree = await Tree.open(this.#shelf, this.runs);
    try {
      for (const entry of hardLinks.filter((link) => this.#plan.entryAt(link.path) === link)) {
        const node = await tree.find(entry.link);
        if (node?.entry.kind !== "file") throw new Malformed(`${quote(entry.path)} links to a file that it lacks`);
        this.#plan.countContent(node.size);
        this.#held.set(entry.path, { entry: { ...entry, link: "" }, content: node.layer.content(node) });
      }
      await this.#endRun();
    } finally {
      await tree.close();
    }
  }

  async #endRun(): Promise<void> {
    // The iteration also visits the parents that it adds.
    for (const path of this.#held.keys()) {
      const entry = this.#plan.entryAt(parentOf(path));
      if (entry) this.#held.set(entry.path, { entry, content: [] });
    }
    const records = [...this.#held.values()].sort((a, b) => comparePaths(a.entry.path, b.entry.path));
    this.#held.clear();
    this.runs.push(await this.#shelf.store(writePack(records)));
  }
}

/** A workspace over its limit could not be restored, so no command could make room in it. */
export async function refuseOverflow(tree: Tree): Promise<void> {
  const usage = { bytes: 0, entries: 0 };
  for (const { bytes, entries } of await tree.visibleUsage()) {
    usage.bytes += bytes;
    usage.entries += entries;
  }
  try {
    checkCapacity(usage, WORKSPACE_CAPACITY);
  } catch (error) {
    throw error instanceof StepFailed ? new ApiError(413, error.message) : error;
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
  if ((target.size ?? 0) > LIMITS.uploadBytes) throw tooLarge(LIMITS.uploadBytes, "bytes");
  const upload = new Upload(shelf, new UploadPlan(await Tree.open(shelf, layers)));
  const { runs } = upload;
  const reader = new ByteReader(receive(body, target.size));
  let result: Layer | undefined;
  try {
    await (target.format ? upload.addTar(path, reader) : upload.addFile(path, reader.rest()));
    await refuseOverflow(await Tree.open(shelf, [...layers, ...runs]));
    result = runs.length === 1 && runs[0] ? runs[0] : await shelf.merge(runs, false);
    return result;
  } catch (error) {
    throw error instanceof Malformed ? new ApiError(400, `The tar cannot be unpacked: ${error.message}.`) : error;
  } finally {
    await reader.close();
    await shelf.discard(runs.filter((run) => run !== result));
  }
}
