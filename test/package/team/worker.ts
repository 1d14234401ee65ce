import { createWorker } from "belay/worker";
import config from "./belay.config.ts";

export * from "belay/entrypoints";
export default createWorker(config);
