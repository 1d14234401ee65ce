import type { VNode } from "preact";
import { showUsd } from "../../src/client/text.ts";
import type { Spender, Spending, SpendLimit } from "../../src/features/spending/schemas.ts";
import { useResource } from "../client/query.ts";
import { href, routeParams, setRouteParams } from "../client/route.ts";
import { useStore } from "../client/store.ts";
import { type Bar, BarChart } from "../ui/chart.tsx";
import { Gauge } from "../ui/gauge.tsx";
import { Loaded } from "../ui/states.tsx";

const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

export function showCap({ usd, period }: SpendLimit): string {
  return `${showUsd(usd)} a ${period}`;
}

/** Each day of this month has all that was spent up to its end, since that is what a monthly cap binds. */
function monthSoFar(days: string[], dailyUsd: number[]): Bar[] {
  const [year = 0, month = 0, today = 0] = days.at(-1)?.split("-").map(Number) ?? [];
  const thisMonth = dailyUsd.slice(-today);
  return Array.from({ length: new Date(Date.UTC(year, month, 0)).getUTCDate() }, (_, index) => ({
    label: DAY.format(Date.UTC(year, month - 1, index + 1)),
    value: index < today ? thisMonth.slice(0, index + 1).reduce((sum, usd) => sum + usd) : null,
  }));
}

function Chart({ days, spender: { spend_limit: cap, daily_usd } }: { days: string[]; spender: Spender }): VNode {
  const line = cap ? { label: `Cap: ${showCap(cap)}`, value: cap.usd } : undefined;
  if (cap?.period === "month")
    return <BarChart title="Total so far this month" bars={monthSoFar(days, daily_usd)} show={showUsd} line={line} />;
  const bars = days.map((day, index) => ({ label: DAY.format(Date.parse(day)), value: daily_usd[index] ?? 0 }));
  return <BarChart title="Spent each day" bars={bars} show={showUsd} line={line} />;
}

function SpenderButton({ spender, isChosen }: { spender: Spender; isChosen: boolean }): VNode {
  const { kind, id, name, spend_limit: cap, spent_usd } = spender;
  return (
    <button class="bare" aria-pressed={isChosen} onClick={() => setRouteParams({ key: kind === "key" ? id : "" })}>
      <span class="name">
        <span class="muted">{kind === "key" ? "Key" : "Namespace"}</span> {name}
      </span>{" "}
      <small class="muted">
        {showUsd(spent_usd)} {cap && `of ${showUsd(cap.usd)} `}
        {cap?.period === "day" ? "today" : "this month"}
        {!cap && ", with no cap"}
      </small>
      {cap && <Gauge part={spent_usd} whole={cap.usd} isCap />}
    </button>
  );
}

function Report({ days, data }: Spending): VNode {
  const { key } = useStore(routeParams);
  const chosen = data.find(({ id }) => id === key) ?? data[0];
  return (
    <div class="panel spending">
      {chosen && <Chart key={chosen.id} days={days} spender={chosen} />}
      <div class="spenders" role="group" aria-label="Caps">
        {data.map((spender) => (
          <SpenderButton key={spender.id} spender={spender} isChosen={spender === chosen} />
        ))}
      </div>
    </div>
  );
}

export function SpendingReport(): VNode {
  const query = useResource<Spending>("/v1/belay/spending", { polls: true });
  return (
    <section class="group" aria-label="Spending">
      <div class="toolbar">
        <h2>Spending</h2>
        <a href={href("usage")}>By agent, model and key</a>
      </div>
      <Loaded query={query}>{(spending) => <Report {...spending} />}</Loaded>
      <small class="muted">
        Model calls at list prices, by days in UTC. A session that is at work reports about every 5 minutes.
      </small>
    </section>
  );
}
