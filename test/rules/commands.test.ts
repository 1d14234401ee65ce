import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { judgeCall } from "../../src/sandbox/rules/index.ts";
import { decide, judge, rows } from "./support.ts";

const NO_PUSH = [{ action: "deny", command: "git push" }];
const lines = (text) => text.trim().split(/\n\s*/);

test("hazard: chained command passes a prefix rule", async () => {
  const rules = [
    { action: "allow", command: "git status" },
    { action: "allow", command: "make" },
  ];
  for (const allowed of ["git status", "make"]) {
    expect(await decide(rules, "auto", allowed)).toBe("allow");
    for (const tail of ["&& touch x", "$(touch x)", "; touch x", "| tee x", "\ntouch x", "`touch x`", "> x", "'"]) {
      expect(await decide(rules, "auto", `${allowed} ${tail}`), tail).toBe("ask");
    }
  }
});

describe("a rule that denies git push", () => {
  test.each(
    rows({
      deny: [
        ...lines(String.raw`
          git push
          git   push origin main --force
          /usr/bin/git push
          ./bin/git push
          "git" 'push'
          g\it pu""sh
          $'\x67it' push
          {git,push}
          git -C repo -c a.b=c --no-pager push
          git -C "$dir" push
          A=1 git push
          sudo -u root env -i A=1 timeout -s KILL 5 nice -n 3 git push
          echo main | xargs -n1 git push origin
          xargs -I{} git push {}
          find . -name .git -execdir git push \;
          bash -euo pipefail -c 'git push'
          bash -c "git push $remote"
          eval git push
          watch -n 5 git push
          flock /tmp/lock -c 'git push'
          trap 'git push' EXIT
          never_called() { git push; }
          coproc git push
          git push; echo 'unclosed
          $program; git push`),
        "git \\\n  push",
        "bash <<EOF\ncd repo\ngit push\nEOF",
      ],
      ask: lines(String.raw`
        git $action
        git "$action" origin
        git pu*
        $git push
        /usr/bin/g?t push
        $(echo git) push
        echo push | xargs git
        f() { git "$@"; }; f push
        eval "$next"
        bash -c "$next"
        cat script | sh
        source <(cat script)
        env -S 'git push'
        sudo --unheard-of git push
        timeout $limit true
        git --unheard-of value push
        alias g=git
        x='a[$(git push)]'; echo $((x))
        echo 'unclosed
        if true; then`),
      allow: [
        ...lines(String.raw`
          git status
          git pushy
          git stash push
          git commit -m push
          git commit -m "$(cat message)"
          git log $range
          git -C push status
          echo git push
          echo 'a; git push' # git push
          grep -r "git push" .
          command -v git push
          bash build.sh
          source "$HOME/.cargo/env"
          "$venv/bin/python" x.py
          for f in *.ts; do wc -l $f; done
          echo $((count + 1))`),
        "cat > notes <<'EOF'\n$(git push)\ngit push\nEOF",
        "",
      ],
    }),
  )("%s: %s", async (decision, command) => {
    expect(await decide(NO_PUSH, "always_allow", command)).toBe(decision);
  });
});

test.each([
  ["rm -rf", "rm -fr x", "deny"],
  ["rm -rf", "rm x -v -f -r", "deny"],
  ["rm -rf", "rm -r x", "allow"],
  ["rm -rf", "rm *.o", "allow"],
  ["rm -rf", "rm $flags x", "ask"],
  ["rm -rf /", "rm -rf build /", "deny"],
  ["rm -rf /", "rm -rf /tmp/x", "allow"],
  ["git push --force", "git push origin --force", "deny"],
  ["git push --force", "git push --forc", "ask"],
  ["git push --force", "git push origin", "allow"],
  ["git push --force*", "git push --force-with-lease", "deny"],
  ["kubectl delete", "kubectl -n prod delete pod", "ask"],
  ["kubectl delete", "kubectl --namespace=prod delete pod", "deny"],
  ["npm run deploy*", "npm run deploy:prod", "deny"],
  ["mkfs*", "mkfs.ext4 disk", "deny"],
  ["sudo", "env sudo ls", "deny"],
  ["./deploy.sh", "bash deploy.sh", "deny"],
  ["constructor", "toString", "allow"],
])("denying %s, %s gets %s", async (command, line, decision) => {
  expect(await decide([{ action: "deny", command }], "always_allow", line)).toBe(decision);
});

describe("auto with no rules", () => {
  test.each(
    rows({
      allow: lines(String.raw`
        ls -la && pwd
        /bin/cat a | grep -c b | sort -rn | uniq -c | head -5
        cd src; wc -l *.ts 2>/dev/null >&2
        git -C repo --no-pager log --oneline -5 2>&1
        git diff HEAD~1 -- src; git branch -a; git stash list
        find . -name '*.ts' -print0 | xargs -0 grep -n x
        sed -n '1,20p;/end/q' a; sed 's/a/b/g' < a
        rg -n foo src
        for f in a b; do echo "$f: $(wc -l < "$f")"; done
        while IFS= read -r line; do printf '%s\n' "$line"; done < a
        [ -f "$f" ] && [[ -d b ]] && echo $((1 + 2))
        LC_ALL=C timeout 5 bash -c 'diff <(ls a) <(ls b)'
        command -v node`),
      ask: lines(String.raw`
        touch x
        ./ls
        /tmp/bin/cat a
        ./env ls
        bash ls
        sudo ls
        ls > x
        ls >> x
        ls &> x
        ls >& x
        cat <> x
        { ls; } >| x
        > x
        cat < /dev/tcp/example.test/80
        find . -exec cat {} +
        find . -delete
        find . -fprint x
        find . $action
        sed -i s/a/b/ x
        sed -ni p x
        sed --in-place p x
        sed 'w x' a
        sed 's/a/b/w x' a
        sed 's/a/b/e' a
        sed -n -e p -e 'w x' a
        sed -f script a
        sort -o x a
        sort -ro x a
        sort --out=x a
        sort --compress-program=sh a
        ls | xargs sort
        uniq a x
        uniq *
        rg --pre sh a
        rg "$flag" a
        tree -o x
        date -s tomorrow
        awk 'BEGIN { system("ls") }'
        git -c core.pager=sh log
        git --exec-path=. status
        git diff --output=x
        git grep -Osh a
        git branch new
        git branch -D old
        git tag v1
        git stash
        git remote add a b
        PATH=. ls
        PATH=.; ls
        env GIT_EXTERNAL_DIFF=sh git diff
        export a=1
        for PATH in .; do ls; done
        read PATH
        printf -v PATH .
        test -v 'a[$(touch x)]'
        ls() { cat; }
        echo $((x))
        [[ $x -eq 1 ]]
        /usr/bin/time -o x ls`).concat("echo ${x@P}", "echo ${!x}", "echo ${PATH:=.}", "ls\0"),
    }),
  )("%s: %s", async (decision, command) => {
    expect(await decide([], "auto", command)).toBe(decision);
  });
});

test.each([
  ["npm test", "cd app && CI=1 timeout 60 npm test -- $(ls) | tail", "allow"],
  ["npm test", "/usr/bin/npm test", "allow"],
  ["npm test", "./npm test", "ask"],
  ["npm test", "npm testing", "ask"],
  ["npm test", "npm --prefix x test", "ask"],
  ["npm test", "npm $action", "ask"],
  ["npm test", "sudo npm test", "ask"],
  ["npm test", "NODE_OPTIONS=--require=x npm test", "ask"],
  ["npm run test:*", "npm run test:unit", "allow"],
  ["npx vitest", "npx vitest run", "allow"],
  ["bash test.sh", "bash test.sh -v", "allow"],
  ["sudo", "sudo rm x", "ask"],
  ["xargs", "xargs rm", "ask"],
  ["bash", "bash -c 'rm x'", "ask"],
  ["find", "find . -exec rm {} +", "ask"],
])("allowing %s, %s gets %s", async (command, line, decision) => {
  expect(await decide([{ action: "allow", command }], "auto", line)).toBe(decision);
});

describe("policies", () => {
  test.each([
    ["always_allow", ["allow", "allow", "ask", "deny"]],
    ["auto", ["ask", "allow", "ask", "deny"]],
    ["always_ask", ["ask", "ask", "ask", "deny"]],
  ])("under %s, deny beats ask beats allow in either order", async (policy, decisions) => {
    const all = ["allow", "ask", "deny"].map((action) => ({ action, command: "make" }));
    for (const [count, decision] of decisions.entries()) {
      expect(await decide(all.slice(0, count), policy, "make")).toBe(decision);
      expect(await decide(all.slice(0, count).reverse(), policy, "make")).toBe(decision);
    }
  });

  test("a reason names the rule, and is null when the policy alone decided", async () => {
    const reason = async (rules, policy, command) => (await judge(rules, policy, "bash", { command })).reason;
    expect(await reason(NO_PUSH, "auto", "git push")).toBe('A rule denies running "git push".');
    expect(await reason([], "auto", "make")).toBe("This use of make is not known to only read, and no rule allows it.");
    expect(await reason([], "auto", "$'\\e[2J'")).not.toContain("\x1b");
    expect(await reason(NO_PUSH, "always_allow", "make")).toBeNull();
    expect(await reason(NO_PUSH, "always_ask", "make")).toBeNull();
  });

  test("what cannot be parsed runs when no rule could apply to it", async () => {
    const rules = [
      { action: "deny", host: "*" },
      { action: "allow", command: "ls" },
    ];
    expect(await decide(rules, "always_allow", "echo '")).toBe("allow");
  });

  test("a custom tool with a built-in's name is left to its policy", async () => {
    const call = { rules: NO_PUSH as never, builtIn: false, input: { command: "git push" } };
    expect(await judgeCall({ ...call, tool: "bash", policy: "always_allow" })).toEqual({
      decision: "allow",
      reason: null,
    });
    expect(await judgeCall({ ...call, tool: "read", policy: "auto" })).toEqual({ decision: "ask", reason: null });
  });
});

test.each([
  ["long", `echo ${"a".repeat(LIMITS.judgedChars)}`],
  ["wordy", "ls;".repeat(LIMITS.judgedWords + 1)],
  ["deeply nested", `${"echo $(".repeat(400)}ls${")".repeat(400)}`],
  ["deeply wrapped", `${"eval ".repeat(3000)}ls`],
  ["full of braces", `git ${"{a,b}".repeat(1000)}`],
])("a command that is too %s asks", async (_name, command) => {
  expect(await decide(NO_PUSH, "always_allow", command)).toBe("ask");
});
