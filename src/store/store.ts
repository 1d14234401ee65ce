import { refuseNewerJson, RequestError } from "../core/errors.ts";
import { textBytes } from "../core/json.ts";
import type { Env } from "../env.ts";
import type { Bucket } from "./bucket.ts";
import { bindNamespace, bucketOf, DEFAULT_NAMESPACE } from "./namespace.ts";

export type SqlValue = string | number | null;
export type Statement = [sql: string, ...values: SqlValue[]];

/** The newest value of a `format` column that this build can read. A query for a body selects that column too. */
const BODY_FORMAT = 1;

/** A batch broke a constraint, and so changed nothing. Here that always means that another write came first. */
export class WriteConflict extends Error {}

function explain(cause: unknown): Error {
  const message = String(cause);
  if (message.includes("constraint failed")) return new WriteConflict(message);
  if (message.includes("SQLITE_TOOBIG"))
    return new RequestError("too_large", "This would need more than the 2 MB that a row of D1 holds.");
  const problem = /no such (table|column)|has no column/.test(message)
    ? "The D1 database lacks a migration. Run: wrangler d1 migrations apply DB --remote"
    : "The D1 database is unavailable. Try again.";
  return Object.assign(new RequestError("unavailable", problem), { cause });
}

/**
 * The only way to D1 and R2. Each request, object and chore opens one, for the namespace that it works in. SQL says
 * `namespace = $namespace`, and is refused if it forgets to.
 */
export class Store {
  readonly namespace: string;
  readonly bucket: Bucket;
  readonly #db: D1Database;

  constructor(bindings: Pick<Env, "DB" | "BUCKET">, namespace: string) {
    this.namespace = namespace;
    this.bucket = bucketOf(bindings.BUCKET, namespace);
    this.#db = bindings.DB;
  }

  /**
   * Runs the statements as one transaction. Throws `WriteConflict`, `too_large`, or `unavailable` if D1 fails or a row
   * is too new.
   */
  async transact<Row>(statements: Statement[]): Promise<D1Result<Row>[]> {
    const bound = statements.map(([sql, ...values]): Statement => [this.bind(sql), ...values]);
    let answers: D1Result<Row>[];
    try {
      answers = await this.#db.batch<Row>(bound.map(([sql, ...values]) => this.#db.prepare(sql).bind(...values)));
    } catch (error) {
      throw explain(error);
    }
    for (const { results } of answers) {
      for (const row of results) refuseNewerJson("a row of the D1 database", row, "format", BODY_FORMAT);
    }
    return answers;
  }

  async select<Row>(...statement: Statement): Promise<Row[]> {
    const [result] = await this.transact<Row>([statement]);
    return result?.results ?? [];
  }

  /** The JSON in each row's `body` column. */
  async selectBodies<Body>(...statement: Statement): Promise<Body[]> {
    return (await this.select<{ body: string }>(...statement)).map(({ body }) => JSON.parse(body) as Body);
  }

  protected bind(sql: string): string {
    return bindNamespace(sql, this.namespace);
  }
}

class ServerStore extends Store {
  override readonly bucket: Bucket;

  constructor(bindings: Pick<Env, "DB" | "BUCKET">) {
    super(bindings, DEFAULT_NAMESPACE);
    this.bucket = bindings.BUCKET;
  }

  protected override bind(sql: string): string {
    return sql
      .replaceAll("namespace = $namespace", "namespace IS NOT NULL")
      .replaceAll("$namespace", `'${this.namespace}'`);
  }
}

/** Sees every namespace. It is for the server's own work: migrations, chores, and finding out whose key a secret is. */
export function serverStore(bindings: Pick<Env, "DB" | "BUCKET">): Store {
  return new ServerStore(bindings);
}

/** The values of the `body_bytes` and `body` columns. */
export function bodyColumns(resource: object): [bytes: number, body: string] {
  const body = JSON.stringify(resource);
  return [textBytes(body), body];
}
