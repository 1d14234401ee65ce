// LangGraph's agent loop with its SQLite saver, in Node. Each message from the parent names a thread to run.

import { rmSync, statSync } from "node:fs";
import path from "node:path";
import { tool } from "@langchain/core/tools";
import { MessagesDeltaValue, MessagesValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
import { lookUp, TOOL } from "../support/workload.ts";

const [baseURL, channel, folder] = process.argv.slice(2);

const send = globalThis.fetch;
globalThis.fetch = (url, init) =>
  new Request(url).url.startsWith(baseURL)
    ? send(url, init)
    : Promise.reject(new Error("Only the model may be called."));

const lookup = tool(({ number }) => lookUp(number), { ...TOOL, schema: z.object({ number: z.number() }) });
const model = new ChatOpenAI({ model: "bench", apiKey: "none", configuration: { baseURL } }).bindTools([lookup]);
const graph = new StateGraph(new StateSchema({ messages: channel === "delta" ? MessagesDeltaValue : MessagesValue }))
  .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode("tools", new ToolNode([lookup]))
  .addEdge(START, "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model");

process.on("message", async (thread_id) => {
  const file = path.join(folder, `${thread_id}.sqlite`);
  const checkpointer = SqliteSaver.fromConnString(file);
  // "sync" saves each step before the next begins, as Belay does. The default saves it meanwhile.
  const options = { configurable: { thread_id }, durability: "sync", recursionLimit: 1_000_000 };
  await graph.compile({ checkpointer }).invoke({ messages: [{ role: "user", content: "Go." }] }, options);
  checkpointer.db.close();
  const { size } = statSync(file);
  rmSync(file);
  process.send(size);
});
process.send(0);
