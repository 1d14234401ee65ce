import { finish, runUntil, sleep } from "../world/time.ts";
import { message } from "../world/world.ts";
import { checkFinished, checkNothingLeft, checkSafety, checkStoredObjects } from "./checks.ts";
import { Clients } from "./clients.ts";
import { randomFaults, scheduleFaults } from "./faults.ts";
import { Scene, type Variety } from "./scene.ts";
import { calmModel } from "./workload.ts";

/** Any change to the code moves the faults of every seed, so a test that waits for something plays up to this many more. */
export const SPARE_RUNS = 100;
const STEPS = 40;
/** Enough time for all that is left to do once the faults have stopped. */
const CALM = { seconds: 100_000, cents: 100_000 };

export interface Options extends Variety {
  /** Counts the kills by place. */
  kills?: Map<string, number>;
  steps?: number;
}

async function playWithFaults(scene: Scene, clients: Clients, { kills = new Map(), steps = STEPS }: Options) {
  const { world, rig } = scene;
  world.at = randomFaults(world.random, kills);
  rig.at = scheduleFaults(world.random);
  for (let step = 0; step < steps; step++) {
    clients.step();
    await finish(sleep(15_000 * world.random() ** 4));
    await checkSafety(scene);
  }
  world.at = rig.at = () => {};
}

async function rest(scene: Scene, clients: Clients) {
  const hosts = () => [...scene.world.hosts.values(), scene.schedule.host];
  const isQuiet = () =>
    clients.isQuiet && scene.chat?.isQuiet !== false && hosts().every((host) => host.alarmAt === null);
  const { errors } = scene.world;
  await runUntil(() => errors.length > 0 || isQuiet(), "every object is at rest");
  if (errors.length > 0) throw errors[0];
}

/** Takes away all that could hold work up, and waits for it to finish. */
async function settle(scene: Scene, clients: Clients) {
  scene.receivers.mend();
  scene.model = calmModel;
  scene.caps.raise(CALM.cents);
  await scene.schedule.ask("pause");
  await rest(scene, clients);
  for (let round = 0; scene.chat?.hasWaiting && round < STEPS; round++) {
    await finish(Promise.all(scene.unarchived.map((witness) => clients.raiseBounds(witness, CALM))));
    await rest(scene, clients);
  }
  for (const witness of scene.unarchived) {
    while (witness.log.state.threads[0].calls.length > 0) {
      await finish(Promise.all([clients.answer(witness), clients.raiseBounds(witness, CALM)]));
      await rest(scene, clients);
    }
    await finish(clients.raiseBounds(witness, CALM));
    await rest(scene, clients);
    // After a turn that failed, queued messages wait for a new one. A new turn also brings the notes up to date.
    await finish(clients.send(witness, message("go on")));
  }
  await rest(scene, clients);
  for (const witness of scene.unarchived) {
    await finish(scene.visitors.checkWake(witness));
    await rest(scene, clients);
    await scene.visitors.check(witness);
  }
  await finish(sleep(10));
  await checkSafety(scene);
  await checkFinished(scene);
}

async function deleteAll(scene: Scene, clients: Clients) {
  while (scene.live.length > 0) {
    await finish(clients.ask(scene.pick(scene.live), "remove"));
    await rest(scene, clients);
    await checkSafety(scene);
    checkStoredObjects(scene);
  }
  checkNothingLeft(scene);
}

/**
 * One run: clients and faults at random with the promises checked after each step, then calm, then clean-up. Returns the
 * world as the run left it. A broken promise throws an error that names the seed.
 */
export async function simulate(seed: number, options: Options = {}) {
  const scene = new Scene(seed, options);
  const clients = new Clients(scene);
  try {
    await scene.prepare();
    await playWithFaults(scene, clients, options);
    await settle(scene, clients);
    await deleteAll(scene, clients);
  } catch (cause) {
    throw new Error(`Replay with SIMULATION_SEED=${seed}. ${cause.message}`, { cause });
  }
  return scene.world;
}
