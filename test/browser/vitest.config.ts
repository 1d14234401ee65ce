import { defineConfig } from "vitest/config";
import { inNode } from "../support/settings.ts";

export default defineConfig({
  test: {
    include: ["test/browser/*.test.ts"],
    // A test spends much of its time waiting, for its server or for a frame.
    maxWorkers: 3,
    ...inNode,
  },
});
