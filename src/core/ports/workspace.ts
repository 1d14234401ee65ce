/** Changes to a workspace, deletions included, in the one format that every tier reads and writes. */
export interface Pack {
  size: number;
  body: ReadableStream<Uint8Array>;
}

/** Where a stored pack is. Its bytes never change. */
export interface Layer {
  key: string;
  offset: number;
  size: number;
  sha256: string;
}

/** The files at one checkpoint. With none, the workspace is empty. */
export interface Workspace {
  checkpoint: string | null;
  layers: Layer[];
  /** What Belay has put among the files, such as a resource or a skill: the version of each, by its key. */
  mounts: Record<string, string>;
}

/** Replaces all but the first `keep` layers of a workspace with `layer`. */
export interface LayerChange {
  keep: number;
  layer: Layer;
}

/** A workspace is a list of layers, oldest first. Methods fail with `StepFailed`, and a failure changes nothing. */
export interface WorkspacePort {
  /**
   * Stores a pack durably on top of `layers`. To keep the list within `LIMITS.checkpointLayers`, it may merge the pack
   * with the newest layers. A pack comes from a sandbox, so it is untrusted. `touched` says that it may change
   * something in the folder `watched`.
   */
  save(layers: readonly Layer[], pack: Pack, watched?: string): Promise<LayerChange & { touched?: true }>;
  /** The packs of `layers`, one after the other. The stream errors on a damaged or missing object, and names it. */
  open(layers: readonly Layer[]): ReadableStream<Uint8Array>;
}
