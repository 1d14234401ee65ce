import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
// What is slow to make at a start is kept for the next one, until a file that it was made from changes.
import path from "node:path";
import { IS_CHECKOUT, ROOT, userCache } from "../../bin/root.js";
import { replaceFile } from "./files.ts";

const FOLDER = IS_CHECKOUT ? path.join(ROOT, "node_modules/.cache/belay") : userCache("dev");
/** The clock that stamps files moves in ticks. */
const FILE_CLOCK_LAG_MS = 15;

export interface Made<T> {
  /** Plain data. */
  value: T;
  /** The files that it was made from, and the folders whose lists were read. */
  inputs: string[];
}

interface Kept<T> extends Made<T> {
  stamp: string;
}

/** npm gives each file of a package the same mtime, but nothing can set a ctime. */
function changeTimes(inputs: string[]): number[] {
  return inputs.map((input) => statSync(input, { throwIfNoEntry: false })?.ctimeMs ?? 0);
}

const fileOf = (name: string, folder: string): string => path.join(folder, `${hash("sha256", ROOT + name)}.json`);

const stampOf = (times: number[]): string => hash("sha256", times.join());

async function recall<T>(file: string): Promise<T | undefined> {
  try {
    const { value, inputs, stamp } = JSON.parse(await readFile(file, "utf8")) as Kept<T>;
    return stamp === stampOf(changeTimes(inputs)) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** One value is kept for each `name`. `make` must list its own source among the inputs. */
export async function cached<T>(name: string, make: () => Promise<Made<T>>, folder = FOLDER): Promise<T> {
  return (await recall<T>(fileOf(name, folder))) ?? remake(name, make, folder);
}

/** Replaces what `cached` keeps for `name`. */
export async function remake<T>(name: string, make: () => Promise<Made<T>>, folder = FOLDER): Promise<T> {
  const startedAt = Date.now() - FILE_CLOCK_LAG_MS;
  const { value, inputs } = await make();
  const times = changeTimes(inputs);
  // A file that changed meanwhile may have been read before or after.
  if (times.some((time) => time >= startedAt)) return value;
  try {
    await mkdir(folder, { recursive: true });
    await replaceFile(fileOf(name, folder), JSON.stringify({ value, inputs, stamp: stampOf(times) } satisfies Kept<T>));
  } catch {
    // Where that folder is read-only, each start is slower.
  }
  return value;
}
