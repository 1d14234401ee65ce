// dev-server.mjs SOURCE: serves a bundle of the folder's modules, and builds it again whenever one changes.

import { appendFileSync, globSync, readFileSync, watch, writeFileSync } from "node:fs";
import { createServer } from "node:http";

const [source = "."] = process.argv.slice(2);

function build() {
  const modules = globSync(`${source}/*.js`).map((file) => readFileSync(file));
  writeFileSync("bundle.js", Buffer.concat(modules));
}

build();
watch(source, build);
createServer((request, response) => {
  appendFileSync("requests.log", `${request.url}\n`);
  response.end(readFileSync("bundle.js"));
}).listen(5173, "127.0.0.1");
