import * as fc from "fast-check";

// A fixed seed keeps property tests repeatable. Set SEED to explore further, or to replay a failure.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 20261225) });
