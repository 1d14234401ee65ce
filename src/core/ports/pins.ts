/** One session's claims on stored objects that it shares with its parent or its forks. Every method may be repeated. */
export interface Pins {
  /** Pins the keys both for this session and for its fork. */
  share(keys: string[], forkId: string): Promise<void>;
  /** Gives up all of this session's claims, and yields their keys a page at a time. */
  release(): AsyncIterable<string[]>;
  /** Those of `keys` that no session claims. */
  unclaimed(keys: string[]): Promise<string[]>;
  /** Forgets the released claims, once their objects are dealt with. */
  forget(): Promise<void>;
}
