import type { Clock } from "../core/ports/clock.ts";
import { sleep } from "./deadline.ts";

export const realClock: Clock = { now: () => Date.now(), random: () => Math.random(), sleep };
