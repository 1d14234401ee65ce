import { Failure, unsupported } from "../system/errors.ts";
import { Options } from "../system/options.ts";
import type { Process } from "../system/process.ts";
import { chomp, compareText, join as joinText, split, tokens } from "../system/text.ts";

interface Row {
  key: string;
  fields: string[];
}

export async function join(process: Process): Promise<void> {
  const { meter } = process;
  const options = new Options(process, "t= 1= 2= j= a= v= o= e=");
  if (options.operands.length !== 2) throw new Failure("two files are required");
  const separator = options.get("t");
  const keyAt = (side: number): number => (options.count(String(side + 1)) ?? options.count("j") ?? 1) - 1;
  const layout = options.get("o")?.split(/[, ]/);
  if (layout?.some((column) => !/^(0|[12]\.[1-9]\d*)$/.test(column))) throw unsupported(`join -o ${layout.join()}`);

  async function rowsOf(side: number): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const line of process.lines(await process.open(options.operands[side] ?? "-"))) {
      const fields = (separator ? split(chomp(line), separator, meter) : tokens(line, /[^ \t\n]+/g, meter)).map(
        (field) => meter.keep(field),
      );
      const key = fields[keyAt(side)] ?? "";
      if (compareText(rows.at(-1)?.key ?? "", key) > 0)
        throw unsupported(`join of input that is not sorted, at '${key}',`);
      rows.push({ key, fields });
    }
    return rows;
  }

  function print(key: string, ...pair: (Row | undefined)[]): Promise<void> {
    const others = pair.flatMap((row, side) => row?.fields.toSpliced(keyAt(side), 1) ?? []);
    const columns = layout?.map((column) =>
      column === "0" ? key : pair[Number(column[0]) - 1]?.fields[Number(column.slice(2)) - 1],
    ) ?? [key, ...others];
    meter.charge(100);
    const filled = columns.map((column) => column || (options.get("e") ?? ""));
    return process.print(`${joinText(filled, separator ?? " ")}\n`);
  }

  const [left, right] = [await rowsOf(0), await rowsOf(1)];
  const unpaired = [...options.all("a"), ...options.all("v")];
  for (let [leftAt, rightAt] = [0, 0]; leftAt < left.length || rightAt < right.length;) {
    const [a, b] = [left[leftAt], right[rightAt]];
    const order = !a ? 1 : !b ? -1 : compareText(a.key, b.key);
    if (a && order < 0 && unpaired.includes("1")) await print(a.key, a, undefined);
    if (b && order > 0 && unpaired.includes("2")) await print(b.key, undefined, b);
    let end = rightAt;
    for (; a && right[end]?.key === a.key; end++)
      await (options.has("v") ? meter.step(20) : print(a.key, a, right[end]));
    if (order <= 0) leftAt++;
    if (order > 0) rightAt++;
    else if (left[leftAt]?.key !== a?.key) rightAt = end;
  }
}
