// One memory store for all sessions. A command writes a file that is named by its token, so each has one version.

import assert from "node:assert/strict";
import { attachStore } from "../../src/features/memory/attach.ts";
import { createStore } from "../../src/features/memory/stores.ts";
import { DIR } from "../memory/support.ts";
import { requestWith, textOf, type World } from "../world/world.ts";
import type { Witness } from "./witness.ts";

export class Memory {
  /** As a deployment names it. */
  params;
  /** As a session holds it. */
  resource;
  readonly world: World;

  constructor(world: World) {
    this.world = world;
  }

  async prepare() {
    const { store } = this.world;
    const { id } = await createStore(store, { name: "Notes" }, requestWith());
    this.params = { type: "memory_store", memory_store_id: id };
    this.resource = await attachStore(store, this.params, [], "resources[0]");
  }

  /** At rest. What a tool result acknowledged is owed to the store, even by a session that was rewound or deleted. */
  check(witnesses: Witness[]) {
    const rows = this.world.d1.sqlite.prepare("SELECT path, content FROM memory_versions").all();
    const versions = rows.map(({ path, content }) => ({ path: String(path), content: String(content) }));
    const paths = new Set(versions.map(({ path }) => path));
    assert.ok(
      paths.size === versions.length && versions.every(({ path, content }) => `/${content}` === `${path}\n`),
      "A memory has a version that nobody wrote.",
    );
    for (const witness of witnesses) {
      const commands = new Map(witness.own("agent.tool_use").map(({ id, input }) => [id, input.command ?? ""]));
      for (const result of witness.own("agent.tool_result")) {
        const path = commands.get(result.tool_use_id)?.split(DIR)[1]?.split(" ")[0];
        if (path && !result.is_error && !textOf(result).includes("as the job"))
          assert.ok(paths.has(path), `An acknowledged memory is not in its store: ${path}.`);
      }
    }
  }
}
