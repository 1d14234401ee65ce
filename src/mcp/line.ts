import { type Deadline, within } from "../sandbox/deadline.ts";
import type { Connection } from "./connection.ts";
import type { Exchange } from "./exchange.ts";

type Work<T> = (connection: Connection) => Promise<T>;

/** The way to one server. Each use connects anew, unless the server keeps state and still knows the last connection. */
export class Line {
  #kept: Connection | null = null;

  /** Throws if it fails, and `exchange` then tells how. */
  async use<T>(exchange: Exchange, deadline: Deadline, work: Work<T>): Promise<T> {
    let running: Promise<T> | undefined;
    try {
      return await within(deadline, () => (running = this.#run(exchange, work)));
    } catch (error) {
      exchange.abort(error);
      await running?.catch(() => undefined);
      throw error;
    }
  }

  async #run<T>(exchange: Exchange, work: Work<T>): Promise<T> {
    const connection = await this.#connect(exchange);
    try {
      const result = await work(connection);
      if (connection.isStateful) this.#kept = connection;
      return result;
    } finally {
      if (this.#kept !== connection) await connection.close();
    }
  }

  async #connect(exchange: Exchange): Promise<Connection> {
    const kept = this.#kept;
    this.#kept = null;
    if (kept && (await kept.resume(exchange))) return kept;
    await kept?.close();
    const { Connection } = await import("./connection.ts");
    const connection = new Connection(exchange);
    try {
      await connection.open();
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }
}
