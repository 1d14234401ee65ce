import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { history, newSession, objectOf, openStream, send } from "../api/feeds.ts";
import { message, readUntil } from "../api/inputs.ts";
import { expectRefusal, KEY } from "../api/support.ts";
import { as, askForToken, dumpTables, newKey, newToken, ok, revoke, sendAs, skipAhead, socketAs } from "./support.ts";

const NO_KEY = { "x-api-key": "" };

describe("a session token", () => {
  it("reads and sends by default, and is stored only as a hash", async () => {
    const id = await newSession();
    const { token, scopes } = await ok(as(KEY, "POST", `/v1/belay/sessions/${id}/tokens`));
    expect(scopes).toEqual(["read", "send"]);
    const events = await openStream(id, `access_token=${token}`, NO_KEY);
    await ok(sendAs(token, id, [message("hello")]));
    expect(await readUntil(events)).toMatchObject(await history(id));
    expect(await dumpTables()).not.toContain(token.slice(-20));
  });

  it.each([
    ["read", "send"],
    ["read", "upload"],
    ["approve", "send"],
    ["run", "approve"],
  ])("from a key with %s cannot have %s", async (held, asked) => {
    const [id, { secret }] = [await newSession(), await newKey(held)];
    await expectRefusal(askForToken(secret, id, { scopes: [asked] }), 403, `Making a token with ${asked}`);
    expect((await ok(askForToken(secret, id, { scopes: [] }))).scopes).toEqual(["read"]);
  });

  it("is not made for too long, with admin, or for no session", async () => {
    const id = await newSession();
    await expectRefusal(askForToken(KEY, id, { expires_in_s: LIMITS.tokenLifeMs / 1000 + 1 }), 400, "expires_in_s");
    await expectRefusal(askForToken(KEY, id, { scopes: ["admin"] }), 400, "scopes[0]");
    await expectRefusal(askForToken(KEY, "sesn_none"), 404, "no session");
  });

  it("dies with its key, with BELAY_API_KEY, and with age, and is then cleared away", async () => {
    const [id, key] = [await newSession(), await newKey("run")];
    const [ofKey, ofAdmin] = [await newToken(key.secret, id), await newToken(KEY, id)];
    const read = (token, bindings = {}) => as(token, "GET", `/v1/sessions/${id}`, undefined, { bindings });
    await ok(read(ofKey));
    await revoke(key);
    await expectRefusal(read(ofKey), 401, "was revoked");
    await expectRefusal(read(ofAdmin, { BELAY_API_KEY: "a-new-key" }), 401, "not this server's");
    await ok(read(ofAdmin));

    skipAhead(LIMITS.defaultTokenLifeMs);
    await expectRefusal(read(ofAdmin), 401, "has expired");
    await env.DB.prepare("DELETE FROM tokens WHERE session_id != ?").bind(id).run();
    await newToken(KEY, id);
    expect(await env.DB.prepare("SELECT count(*) AS count FROM tokens").first("count")).toBe(1);
  });

  it("is all that an address may carry", async () => {
    const stream = `/v1/sessions/${await newSession()}/events/stream?access_token=`;
    for (const key of [KEY, (await newKey("read")).secret]) {
      await expectRefusal(as(null, "GET", stream + key), 401, "never a key");
    }
  });

  it("ends its quiet stream and its quiet socket when it expires", async () => {
    const id = await newSession();
    const token = await newToken(KEY, id, { expires_in_s: 600 });
    skipAhead(597_000);
    const [events, socket] = await Promise.all([openStream(id, `access_token=${token}`, NO_KEY), socketAs(token, id)]);
    const expired = [{ error: { type: "authentication_error", message: expect.stringContaining("expired") } }];
    expect(await Array.fromAsync(events)).toMatchObject(expired);
    expect([await socket.closeCode, socket.frames]).toMatchObject([1008, expired]);
  });

  it("loses its socket with its key", async () => {
    const [id, key] = [await newSession(), await newKey("run")];
    const socket = await socketAs(await newToken(key.secret, id), id);
    await revoke(key);
    skipAhead(LIMITS.credentialCheckMs);
    await send(id, message("private"));
    expect([await socket.closeCode, socket.frames]).toMatchObject([1008, [{ type: "error" }]]);
  });

  it("may be replaced, and a message that is sent again is still taken once", async () => {
    const id = await newSession();
    const answers = [];
    for (const token of [await newToken(KEY, id), await newToken(KEY, id)]) {
      const socket = await socketAs(token, id);
      answers.push(await socket.ask([message("once")], "m1"));
      socket.close();
    }
    expect(answers).toEqual([expect.objectContaining({ type: "belay.accepted" }), answers[0]]);
    expect(await history(id, { types: ["user.message"] })).toHaveLength(1);
  });
});

describe("once BELAY_API_KEY is changed", () => {
  const CHANGED = { error: { type: "authentication_error", message: expect.stringContaining("has changed") } };

  /** A deploy gives the object the new settings, and drops its sockets. What is open in the Worker keeps the old ones. */
  const changeKey = (id, { drops = true } = {}) =>
    runInDurableObject(objectOf(id), (object, ctx) => {
      object.env = { ...object.env, BELAY_API_KEY: "a-new-key" };
      if (drops) for (const socket of ctx.getWebSockets()) socket.close(1012);
    });

  it("its streams and sockets end, and those of every token, but not a named key's", async () => {
    const [id, { secret }] = [await newSession(), await newKey("run")];
    const ending = [KEY, await newToken(KEY, id), await newToken(secret, id)];
    const streamAs = (key) => openStream(id, "", { "x-api-key": key });
    const streams = await Promise.all(ending.map(streamAs));
    const sockets = await Promise.all(ending.map((key) => socketAs(key, id)));
    const named = await streamAs(secret);
    await changeKey(id);
    await ok(sendAs(secret, id, [message("private")]));
    for (const stream of streams) expect(await Array.fromAsync(stream)).toMatchObject([CHANGED]);
    for (const socket of sockets) expect([await socket.closeCode, socket.frames]).toMatchObject([1008, [CHANGED]]);
    expect(await readUntil(named)).toMatchObject(await history(id));
  });

  it("a socket can send nothing more, even before its feed has dropped", async () => {
    const id = await newSession();
    const socket = await socketAs(KEY, id);
    await changeKey(id, { drops: false });
    expect(await socket.ask([message("late")])).toMatchObject(CHANGED);
    expect([await socket.closeCode, await history(id)]).toEqual([1008, []]);
  });

  it("the new key is asked to try again while a session still has the old one", async () => {
    const stream = `/v1/sessions/${await newSession()}/events/stream`;
    const bindings = { BELAY_API_KEY: "a-new-key" };
    await expectRefusal(as("a-new-key", "GET", stream, undefined, { bindings }), 503, "is being changed");
  });
});
