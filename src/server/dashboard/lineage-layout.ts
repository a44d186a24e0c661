import type { ProductSummary } from '../../serving/catalog/shapes.ts';

export const nodeSize = { width: 184, height: 56 };
const [columnGap, rowGap, laneHeight, margin] = [64, 20, 4, 4];

export interface LineageNode {
  label: string;
  /** Unset for a source. */
  product?: ProductSummary | undefined;
  x: number;
  y: number;
}

export interface LineageEdge {
  from: LineageNode;
  to: LineageNode;
  path: string;
}

/** A node, or the lane in which a long edge passes a column. */
interface Slot extends LineageNode {
  height: number;
  parents: Slot[];
  children: Slot[];
}

const middleOf = (slot: Slot): number => slot.y + slot.height / 2;

function depthsOf(products: ProductSummary[]): Map<string, number> {
  const byName = new Map(products.map((product) => [product.name, product]));
  const depths = new Map<string, number>();
  const least = products.some(({ sources }) => sources.length > 0) ? 1 : 0;
  function depthOf(name: string): number {
    const product = byName.get(name);
    if (!product) return -1;
    if (!depths.has(name)) {
      // Set first, since majors of two products may read each other.
      depths.set(name, least);
      depths.set(name, Math.max(least, ...product.upstream.map((each) => depthOf(each) + 1)));
    }
    return depths.get(name) ?? least;
  }
  for (const { name } of products) depthOf(name);
  return depths;
}

/** Orders a column by where its neighbours are, and puts each slot as near to them as there is room. */
function align(column: Slot[], side: 'parents' | 'children'): void {
  const wanted = column.map((slot) => {
    const neighbours = slot[side].length > 0 ? slot[side] : [slot];
    return { slot, middle: neighbours.reduce((sum, each) => sum + middleOf(each), 0) / neighbours.length };
  });
  let free = margin;
  for (const { slot, middle } of wanted.sort((a, b) => a.middle - b.middle)) {
    slot.y = Math.round(Math.max(free, middle - slot.height / 2));
    free = slot.y + slot.height + rowGap;
  }
}

function pathThrough(slots: Slot[]): string {
  const steps = slots.map((slot, index) => {
    const [y, right, last] = [middleOf(slot), slot.x + nodeSize.width, slots[index - 1]];
    if (!last) return `M${right} ${y}`;
    const bend = slot.x - columnGap / 2;
    const curve = `C${bend} ${middleOf(last)} ${bend} ${y} ${slot.x - 6} ${y}`;
    return index < slots.length - 1 ? `${curve}H${right}` : `${curve}H${slot.x - 1}m-5 -4l5 4l-5 4`;
  });
  return steps.join('');
}

/** Columns from left to right, each product after all that it reads. No edge passes behind a node. */
export function layOut(products: ProductSummary[]): {
  nodes: LineageNode[];
  edges: LineageEdge[];
  width: number;
  height: number;
} {
  const depths = depthsOf(products);
  const columns: Slot[][] = Array.from({ length: Math.max(0, ...depths.values()) + 1 }, () => []);
  const slots = new Map<string, Slot>();
  function slotFor(id: string, depth: number, fields: Pick<Slot, 'label' | 'height' | 'product'>): Slot {
    const known = slots.get(id);
    if (known) return known;
    const slot = { ...fields, x: margin + depth * (nodeSize.width + columnGap), y: 0, parents: [], children: [] };
    slots.set(id, slot);
    columns[depth]?.push(slot);
    return slot;
  }
  const { height } = nodeSize;
  const nodes = products.map((product) =>
    slotFor(product.name, depths.get(product.name) ?? 0, { label: product.name, height, product }),
  );

  const routes: Slot[][] = [];
  for (const to of nodes) {
    const { name = '', upstream = [], sources = [] } = to.product ?? {};
    const starts = [
      ...sources.map((label) => ({ id: `source ${label}`, label, depth: 0 })),
      ...upstream.flatMap((id) => (depths.has(id) ? [{ id, label: id, depth: depths.get(id) ?? 0 }] : [])),
    ];
    for (const { id, label, depth } of starts) {
      const route = [slotFor(id, depth, { label, height })];
      for (let at = depth + 1; at < (depths.get(name) ?? 0); at++)
        route.push(slotFor(`${id} ${at}`, at, { label: '', height: laneHeight }));
      route.push(to);
      for (const [index, slot] of route.slice(1).entries()) {
        slot.parents.push(route[index] as Slot);
        route[index]?.children.push(slot);
      }
      routes.push(route);
    }
  }
  for (const column of columns) align(column, 'parents');
  for (const column of columns.toReversed()) align(column, 'children');
  for (const column of columns.slice(1)) align(column, 'parents');
  const all = [...slots.values()];
  const top = Math.min(...all.map(({ y }) => y)) - margin;
  for (const slot of all) slot.y -= top;
  return {
    nodes: all.filter(({ label }) => label !== ''),
    edges: routes.map((route) => ({ from: route[0] as Slot, to: route.at(-1) as Slot, path: pathThrough(route) })),
    width: columns.length * (nodeSize.width + columnGap) - columnGap + 2 * margin,
    height: Math.max(...all.map((slot) => slot.y + slot.height)) + margin,
  };
}
