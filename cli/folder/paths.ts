/** Paths here are relative to a folder and use "/". The folder itself is "". */
export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}

export function childOf(folder: string, name: string): string {
  return folder === "" ? name : `${folder}/${name}`;
}

/** The folders that lead to `path`, outermost first. */
export function ancestorsOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), (slash) => path.slice(0, slash.index));
}

/** Whether any file system takes a part of `path` for `.git`. macOS skips some marks, and Windows has many aliases. */
export function touchesGit(path: string): boolean {
  return path.split(/[/\\]/).some((name) => /^(\.git|git~\d+)[. ]*(:|$)/i.test(name.replace(/\p{Cf}/gu, "")));
}

/** Whether `path` names something inside the folder, in only one way. */
export function isPlainPath(path: string): boolean {
  const odd = process.platform === "win32" ? /[\\:]|[. ]$/ : /^\.\.?$/;
  return path.split("/").every((name) => name !== "" && !name.includes("\0") && !odd.test(name));
}

/** A `..` after a name is refused, because that name may itself be a link. */
export function linksInside(path: string, target: string): boolean {
  const names = target.split("/").filter((name) => name !== ".");
  const climbs = names.filter((name) => name === "..").length;
  const rest = names.slice(climbs).join("/").replace(/\/$/, "");
  const descends = rest === "" || (isPlainPath(rest) && !touchesGit(rest));
  return /^[^/]/.test(target) && climbs <= ancestorsOf(path).length && descends;
}
