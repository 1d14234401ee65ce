import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const BLOCK_ROWS = 24;
/** How far beyond the edges of its scroller a block is rendered. */
const MARGIN = "1200px 0px";

interface Props<Item> {
  items: readonly Item[];
  /** A guess, in pixels, that stands until a row has been on screen. */
  rowHeight: number;
  /** The index of an item to render from the start, so that it can be scrolled to. */
  startAt?: number;
  children: (item: Item) => ComponentChildren;
}

/**
 * A long list inside a `.scroller`. Rows are grouped in blocks, and a block that is far from view is an empty box of
 * its last height. The browser's scroll anchoring hides the difference when a guess is corrected.
 */
export function Windowed<Item>({ items, rowHeight, startAt = 0, children }: Props<Item>): VNode {
  const starts = Array.from({ length: Math.ceil(items.length / BLOCK_ROWS) }, (_, index) => index * BLOCK_ROWS);
  return (
    <>
      {starts.map((start) => (
        <Block
          key={start}
          guess={Math.min(BLOCK_ROWS, items.length - start) * rowHeight}
          startsNear={Math.abs(start - startAt) <= BLOCK_ROWS}
          rows={() => items.slice(start, start + BLOCK_ROWS).map(children)}
        />
      ))}
    </>
  );
}

function Block({
  guess,
  startsNear,
  rows,
}: {
  guess: number;
  startsNear: boolean;
  rows: () => ComponentChildren;
}): VNode {
  const element = useRef<HTMLDivElement>(null);
  const measured = useRef<number | null>(null);
  const [isNear, setNear] = useState(startsNear);
  useLayoutEffect(() => {
    const box = element.current;
    if (box === null) return undefined;
    const observer = new IntersectionObserver(
      (entries) => {
        if (box.childElementCount > 0) measured.current = box.getBoundingClientRect().height || null;
        setNear(entries.at(-1)?.isIntersecting === true || box.contains(document.activeElement));
      },
      { root: box.closest(".scroller"), rootMargin: MARGIN },
    );
    observer.observe(box);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={element} class="block" style={{ height: isNear ? "" : `${measured.current ?? guess}px` }}>
      {isNear && rows()}
    </div>
  );
}
