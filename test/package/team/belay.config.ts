import { defineConfig, defineTool, z } from "belay";

declare module "belay" {
  interface ToolEnv {
    WAREHOUSE: string;
  }
}

const stock = defineTool({
  name: "stock",
  description: "Says how many of an item are in the warehouse.",
  input: z.object({ item: z.string().describe("Its name.") }),
  repeatable: true,
  run: ({ item }, { env }) => `${item.length} in ${env.WAREHOUSE.trim()}`,
});

export default defineConfig({ tools: [stock] });
