import { childPath, type Files } from "../system/files.ts";

/** Each program has a file of its name in these. */
export const PROGRAM_FOLDERS = ["/usr/bin", "/bin"];

/** The file that the command `name` runs. */
export async function findOnPath(name: string, path: string | undefined, files: Files): Promise<string | undefined> {
  if (name.includes("/")) return (await files.stat(name)) && name;
  for (const folder of path?.split(":") ?? PROGRAM_FOLDERS) {
    const file = childPath(folder || ".", name);
    const stat = await files.stat(file);
    if (stat?.isFile && stat.mode & 0o111) return file;
  }
  return undefined;
}
