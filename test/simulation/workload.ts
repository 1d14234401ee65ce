import { bash, calls, fail, say } from "../world/model.ts";
import { jobReply } from "./jobs.ts";

/** Each command has a token of its own, which it writes to a file once and sends to the outside at most once. */
const COMMANDS = [
  (token) => `append ledger ${token}`,
  (token) => `append ledger ${token}; fill bulk 70000`,
  (token, ms) => `echo working; get http://site.test/${token}; sleep ${ms}; append ledger ${token}`,
  (token, ms) => `append ledger ${token}; post http://site.test/${token}; sleep ${ms}`,
  (token, ms) => `post http://site.test/${token}; checkpoint; sleep ${ms}; append ledger ${token}`,
  (token, ms) => `append ledger ${token}; checkpoint; report ${token}; sleep ${ms}`,
  (token, ms) =>
    `append ledger ${token} & sleep ${ms}; append ledger ${token}a; sleep ${ms * 20}; append ledger ${token}b`,
  (token, ms) =>
    `append ledger ${token} & sleep ${ms}; post http://site.test/${token}; append ledger ${token}a; checkpoint; report ${token}a`,
  (token) => `append ledger ${token} & juggle ${token} 20`,
];

/** Every attempt costs this, whether or not its answer arrives. */
export const USAGE = { input: 500, output: 200, cacheRead: 0, cacheWrite: 0 };
export const BILL_USD = 0.25;

/** A model that makes up its work as it goes. */
export function randomModel(random: () => number) {
  let tokens = 0;
  const command = () => COMMANDS[Math.floor(random() * COMMANDS.length)](`t${++tokens}`, Math.floor(random() * 2000));
  const read = ["read", { file_path: "ledger" }];
  const task = ["delegate", { message: "go" }];
  const reply = (request) => {
    const { tools } = request;
    const has = (tool: string) => tools.some(({ name }) => name === tool);
    if (tools.length === 0) return random() < 0.1 ? say("") : say("summary");
    if (has("delegate") && random() < 0.25) return calls(task, ["delegate", { message: "go", thread: 1 }], task, read);
    if (random() < 0.04) return fail({ kind: "context_overflow", retryable: false });
    if (random() < 0.04) return calls(["sleep", { seconds: 1 + 1000 * random() ** 4 }], read);
    if (has("recall") && random() < 0.04) return calls(["recall", { query: "ledger" }]);
    const draw = random();
    if (draw < 0.02) return say("");
    if (draw < 0.2) return say("done");
    if (draw < 0.25) return fail({ mayHaveCost: true });
    if (draw < 0.3) return calls(["ask", {}], ["bash", { command: command() }]);
    if (draw < 0.45) return calls(read, read, ["bash", { command: command() }]);
    if (draw > 0.85) return jobReply(random, `t${++tokens}`, request);
    return draw < 0.55 ? calls(read) : bash(command());
  };
  return (request) => ({ ...reply(request), usage: USAGE });
}
