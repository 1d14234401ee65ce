// What a new sandbox gets back of the one before, under real programs.
import { describe, expect, test } from "vitest";
import { testTiers } from "../support/server.ts";
import { bash, until, useSharedBelay } from "./support.ts";

/** A session that runs one command a turn. */
async function shell(rig, belay = {}) {
  const replies = [];
  const session = await rig.open(() => replies.shift() ?? { text: "done" }, { belay });
  const stops = async () => (await session.events("belay.sandbox_stopped")).length;
  return {
    ...session,
    async run(command: string) {
      replies.push(bash(command));
      await session.turn();
      return (await session.results())
        .at(-1)
        .text.replace(/\n?\[The sandbox was replaced.*/s, "")
        .trim();
    },
    kill: () => session.post("faults", { kill: "sandbox" }),
    awaitStops: (count: number) => until(async () => (await stops()) >= count),
  };
}

describe.each(testTiers())("on the %s tier", (tier) => {
  const rig = useSharedBelay(tier);

  test("the home folder and /tmp outlive a sandbox, with the shell's directory in them", async () => {
    const session = await shell(rig);
    await session.run("echo mine > ~/.toolrc; mkdir /tmp/build; cd /tmp/build; touch junk");
    await session.kill();
    expect(await session.run("echo ~; cat ~/.toolrc; pwd; ls")).toBe("/home/belay\nmine\n/tmp/build\njunk");
  });

  test("a later setup does its own work again, and undoes none of the agent's", async () => {
    const setup = `for f in edited removed closed ~/.rc; do echo default > $f; done; chmod 644 closed
      rm -rf modules; mkdir modules; echo default > modules/own; echo run >> runs`;
    const session = await shell(rig, { setup });
    await session.run(
      "echo mine > edited; echo mine > ~/.rc; rm removed; chmod 600 closed; mkdir modules/d; echo mine > modules/d/f",
    );
    for (const runs of [2, 3]) {
      await session.kill();
      expect(
        await session.run(
          "cat edited ~/.rc modules/d/f modules/own; ls removed 2>/dev/null; stat -c %a closed; grep -c . runs",
        ),
      ).toBe(`mine\nmine\nmine\ndefault\n600\n${runs}`);
    }
    expect(await session.file("edited")).toBe("mine\n");
  });

  describe.runIf(tier !== "isolate")("with real processes", () => {
    test("caches are not saved", async () => {
      const session = await shell(rig);
      expect(await session.run("echo x > $XDG_CACHE_HOME/x; npm config get cache; ls -A ~ /tmp")).toBe(
        "/var/cache/belay/npm\n/home/belay:\n\n/tmp:",
      );
      await session.kill();
      expect(await session.run("ls -A $XDG_CACHE_HOME; echo .")).toBe(".");
    });

    test("a write to a mapped page that is dirty already is saved", async () => {
      const session = await shell(rig);
      const program = `import mmap, os, time
f = open("mapped", "r+b"); m = mmap.mmap(f.fileno(), 0); m[:5] = b"first"; time.sleep(0.1)
os.system("belay-checkpoint"); m[:5] = b"LATER"`;
      await session.run(`printf 00000 > mapped; python3 -c '${program}'`);
      expect(await session.file("mapped")).toBe("LATER");
    });

    test("an idle stop lets a process finish its work", async () => {
      const session = await shell(rig, { idle_timeout_s: 1 });
      await session.run(
        "(trap 'sleep 0.3; echo closed > state; exit' TERM; echo open > state; while :; do sleep 0.05; done) &>/dev/null &",
      );
      await session.awaitStops(1);
      expect(await session.file("state")).toBe("closed\n");
    });

    test("a server that a later setup starts in a folder does not claim the agent's files there", async () => {
      const setup = `mkdir -p app; echo default | tee app/.env > app/log-config
        cd app && sleep 300 &>log & until [ -e app/log ]; do sleep 0.02; done`;
      const session = await shell(rig, { setup });
      await session.run("echo mine | tee app/.env > app/log-config");
      await session.kill();
      expect(await session.run("cat app/.env app/log-config")).toBe("mine\nmine");
    });

    test("a database that a later setup opens is put back together with its log", async () => {
      const python = (code: string) => `python3 -c 'import os, sqlite3; db = sqlite3.connect("app.db"); ${code}'`;
      const create =
        'db.executescript("pragma journal_mode=wal; create table if not exists t(v); create table if not exists runs(v); insert into runs values(randomblob(9000))"); db.close()';
      const session = await shell(rig, { setup: python(create) });
      await session.run(
        python('db.executemany("insert into t values(?)", [(os.urandom(900),)] * 100); db.commit(); os._exit(0)'),
      );
      await session.kill();
      const check =
        'print(*db.execute("pragma integrity_check"), *db.execute("select count(*) from t"), *db.execute("select count(*) from runs"))';
      expect(await session.run(python(check))).toBe("('ok',) (100,) (1,)");
    });

    test("a later setup's daemon keeps the files that it has recovered", async () => {
      const daemon = `import os, time
os.makedirs("data", 0o700, exist_ok=True); os.chdir("data"); print("started", file=open("state", "a"), flush=True); time.sleep(300)`;
      const setup = `echo default > .env; python3 -c '${daemon}' &>/dev/null & until [[ $(tail -1 data/state) == started ]]; do sleep 0.02; done`;
      const session = await shell(rig, { setup });
      await session.run("echo mine > .env; echo row >> data/state");
      await session.kill();
      expect(await session.run("cat .env data/state")).toBe("mine\nstarted\nrow\nstarted");
    });
  });
});
