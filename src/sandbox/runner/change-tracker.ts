/** Knows which paths changed since the last pack, for as long as nothing but single-file writes can have happened. */
export class ChangeTracker {
  /** Undefined when anything may have changed. */
  #touched: Set<string> | undefined;

  /** Records a change to `path`, or with none, to anything. */
  add(path?: string): void {
    if (path === undefined) this.#touched = undefined;
    else this.#touched?.add(path);
  }

  /**
   * The paths for a pack that starts now, or undefined if it must scan everything. Unless the sandbox `isStill`, files
   * can change behind that scan, so the next pack must scan everything too.
   */
  take(isStill: boolean): string[] | undefined {
    const touched = this.#touched;
    this.#touched = isStill ? new Set() : undefined;
    return isStill && touched?.size ? [...touched] : undefined;
  }
}
