import { ExecRequest } from "./wire.ts";

const SIGKILL = 9;

/** Requests to the guest's `/execs`. Both reject unless the answer is a success. */
interface Execs {
  send(path: string, init?: RequestInit): Promise<Response>;
  ask(path: string, init?: RequestInit): Promise<string>;
}

/** Each stream of the process is a request of its own, so HTTP's flow control gives each its backpressure. */
export async function execLocally(
  execs: Execs,
  command: string[],
  options: ContainerExecOptions,
): Promise<ExecProcess> {
  const { signal } = options;
  const request = ExecRequest.parse({ ...options, command });
  const pid = Number(await execs.ask("", { method: "POST", body: JSON.stringify(request) }));

  function kill(signalNumber = SIGKILL): void {
    execs.ask(`/${pid}/kill`, { method: "POST", body: JSON.stringify({ signal: signalNumber }) }).catch(() => {});
  }

  async function output(name: "stdout" | "stderr"): Promise<ReadableStream | null> {
    return request[name] === "pipe" ? (await execs.send(`/${pid}/${name}`, { signal })).body : null;
  }

  function input(): WritableStream {
    const { readable, writable } = new IdentityTransformStream();
    // A failure shows in the writes, and in what the process reports.
    execs.ask(`/${pid}/stdin`, { method: "PUT", body: readable, signal }).catch(() => {});
    return writable;
  }

  if (signal?.aborted) kill();
  signal?.addEventListener("abort", () => kill());
  const [stdout, stderr] = await Promise.all([output("stdout"), output("stderr")]);
  const exitCode = execs.ask(`/${pid}/exit`, { signal }).then(Number);
  exitCode.catch(() => {});
  const stdin = request.stdin === "pipe" ? input() : null;
  const process: Omit<ExecProcess, "output" | "resize"> = { pid, isPty: false, stdin, stdout, stderr, exitCode, kill };
  // `Files`, the only caller, neither buffers output nor uses a terminal.
  return process as ExecProcess;
}
