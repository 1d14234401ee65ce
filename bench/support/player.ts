import { type CountingModel, type Reply, type Script, startCountingModel } from "./counting-model.ts";
import { TOOL } from "./workload.ts";

/** The answer to a compaction. */
export const SUMMARY: Reply = { text: "Records were looked up." };

export const lookupCall = (number: number): Reply => ({ call: { name: TOOL.name, input: { number } } });
export const bashCall = (command: string): Reply => ({ call: { name: "bash", input: { command } } });

/** A model that answers by whatever script it was last given. */
export class Player implements AsyncDisposable {
  script: Script = () => ({ text: "Done." });
  #model: CountingModel | undefined;

  static async start(): Promise<Player> {
    const player = new Player();
    player.#model = await startCountingModel((request) => player.script(request));
    return player;
  }

  get baseUrl(): string {
    return this.#model?.baseUrl ?? "";
  }

  /**
   * Answers with `steps` calls and then with text, once `start` has set a turn going. `ms` runs from the first request
   * to the last, which `transcriptBytes` is the size of.
   */
  async play(steps: number, replyAt: (step: number) => Reply, start: () => Promise<unknown>) {
    const played = Promise.withResolvers<{ ms: number; transcriptBytes: number }>();
    let step = 0;
    let firstAt = 0;
    this.script = ({ hasTools, body }) => {
      if (!hasTools) return SUMMARY;
      if (step === 0) firstAt = performance.now();
      if (step < steps) return replyAt(step++);
      played.resolve({ ms: performance.now() - firstAt, transcriptBytes: body.length });
      return { text: "Done." };
    };
    const [result] = await Promise.all([played.promise, start()]);
    return result;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#model?.[Symbol.asyncDispose]();
  }
}
