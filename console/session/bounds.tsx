// A session's budget and limits.

import type { VNode } from "preact";
import { LIMITS } from "../../src/limits.ts";
import type { Session } from "../../src/wire/anthropic/schemas/sessions.ts";
import { can } from "../client/access.ts";
import { post } from "../client/api.ts";
import { BudgetField, budgetFrom, capOf, LIMIT_LABELS, LimitFields, type RunLimit } from "../forms/limits.tsx";
import { FormDialog, openDialog } from "../ui/dialog.tsx";
import { Input } from "../ui/field.tsx";
import type { Values } from "../ui/values.ts";
import { showCost } from "./summary.tsx";

/** The least by which a raise is suggested, since a session stops a whole call short of a bound. */
const MORE = { max_steps: 10, max_tokens: 100_000, max_active_s: 600 };
const MORE_USD = 1;

/** What holds if the session sets no limit of its own. */
function inherited({ agent }: Session, name: RunLimit): number | undefined {
  return agent.belay.limits?.[name] ?? (name === "max_steps" ? LIMITS.defaultTurnSteps : undefined);
}

export function BoundFields({ session }: { session: Session }): VNode {
  const hintOf = (name: RunLimit): string =>
    `Empty means ${inherited(session, name)?.toLocaleString("en-US") ?? "no limit"}.`;
  return (
    <>
      <BudgetField usd={capOf(session)} />
      <LimitFields limits={session.belay.limits} hintOf={hintOf} />
    </>
  );
}

function RaiseBudget({ session }: { session: Session }): VNode {
  const usd = capOf(session) ?? 0;
  const submit = (values: Values): Promise<unknown> =>
    post(`/v1/sessions/${session.id}`, { budget: budgetFrom(values) });
  return (
    <FormDialog title="Raise the budget" verb="Raise" submit={submit}>
      <Input
        label="Budget in US dollars"
        hint={`It is $${usd.toFixed(2)}. Spent so far: ${showCost(session)}.`}
        name="budget"
        type="number"
        required
        min={(usd + 0.01).toFixed(2)}
        step="0.01"
        initial={(usd + Math.max(usd, MORE_USD)).toFixed(2)}
      />
    </FormDialog>
  );
}

function setLimit({ id }: Session, name: RunLimit, value: number | null | undefined): Promise<unknown> {
  return post(`/v1/sessions/${id}`, { belay: { limits: { [name]: value } } });
}

function RaiseLimit({ session, name }: { session: Session; name: RunLimit }): VNode {
  const now = session.belay.limits?.[name] ?? inherited(session, name) ?? 0;
  const path = `belay.limits.${name}`;
  return (
    <FormDialog title="Raise the limit" verb="Raise" submit={({ number }) => setLimit(session, name, number(path))}>
      <Input
        label={LIMIT_LABELS[name]}
        hint={`It is ${now.toLocaleString("en-US")}. This changes only this session.`}
        name={path}
        type="number"
        required
        min={now + 1}
        initial={now + Math.max(now, MORE[name])}
      />
    </FormDialog>
  );
}

/** For the bound that has halted the session. The turn goes on by itself once there is room. */
export function BoundButtons({ session, bound }: { session: Session; bound: RunLimit | "budget" }): VNode {
  const noun = bound === "budget" ? "budget" : "limit";
  if (!can("admin")) return <span>Only an admin key can raise this {noun}.</span>;
  const raise = bound === "budget" ? <RaiseBudget session={session} /> : <RaiseLimit session={session} name={bound} />;
  const remove = (): Promise<unknown> =>
    bound === "budget" ? post(`/v1/sessions/${session.id}`, { budget: null }) : setLimit(session, bound, null);
  const removal = (
    <FormDialog title={`Remove the ${noun}?`} verb="Remove" isDestructive submit={remove}>
      <p>The session goes on with no such {noun}, however much it uses.</p>
    </FormDialog>
  );
  return (
    <>
      <button class={bound === "max_steps" ? "" : "primary"} onClick={() => openDialog(raise)}>
        Raise the {noun}
      </button>
      {(bound === "budget" || inherited(session, bound) === undefined) && (
        <button onClick={() => openDialog(removal)}>Remove the {noun}</button>
      )}
    </>
  );
}
