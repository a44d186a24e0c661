// Sources and products, or tables and what dbt builds from them, as a graph laid out by dagre.

import { Graph, layout } from '@dagrejs/dagre';
import type { FC } from 'hono/jsx';
import type { Contract } from '../../../contract/model.ts';
import { referenceTo } from '../../../products/catalog/lineage.ts';
import { shorten } from '../../../report/wording.ts';
import type { ProductSummary } from '../../../serving/catalog/shapes.ts';
import { leaveServerThread } from '../../large-requests.ts';
import { formatName } from '../format.ts';
import { lineagePage } from '../links.ts';
import { labelOf } from './product-table.tsx';
import { toneOf } from './status.tsx';

// dagre's own type declarations do not resolve under Node's module rules.
type Point = { x: number; y: number };
type Size = { width: number; height: number };
type Edge = { v: string; w: string };

/** `x` and `y` are its middle. */
interface Node extends Point, Size {
  label: string;
  /** Unset for a source. */
  product?: ProductSummary;
  /** What a node that is no product is. */
  caption?: string;
}

interface Layout {
  graph(): Size;
  nodes(): string[];
  node(id: string): Node;
  edges(): Edge[];
  edge(edge: Edge): { points: Point[] };
}

const nodeHeight = 56;
const longestLabel = 130;
/** Of the title's font, with room to spare, so that no name is cut. */
const characterWidth = 7.8;
/** Laying out more takes long enough to hold up other requests. */
const mostQuickEdges = 60;

type Box = Pick<Node, 'label' | 'product' | 'caption'>;

function laidOut(boxes: Map<string, Box>, edges: [from: string, to: string][]): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir: 'LR', nodesep: 18, edgesep: 10, ranksep: 64, marginx: 4, marginy: 4 });
  for (const [id, box] of boxes) {
    const width = Math.max(184, Math.ceil(Math.min(box.label.length, longestLabel) * characterWidth) + 28);
    graph.setNode(id, { ...box, width, height: nodeHeight });
  }
  for (const [from, to] of edges) if (boxes.has(from)) graph.setEdge(from, to, {});
  if (graph.edgeCount() > mostQuickEdges) leaveServerThread();
  layout(graph);
  return graph;
}

function productLayout(products: ProductSummary[]): Layout {
  const boxes = new Map<string, Box>(
    products.map((product) => [referenceTo(product), { label: labelOf(product, products), product }]),
  );
  const edges: [string, string][] = [];
  for (const product of products) {
    for (const source of product.sources) boxes.set(`source ${source}`, { label: source });
    for (const from of [...product.sources.map((source) => `source ${source}`), ...product.upstream_refs])
      edges.push([from, referenceTo(product)]);
  }
  return laidOut(boxes, edges);
}

function exposureLayout({ tables, consumers }: Contract): Layout {
  const [boxes, edges] = [new Map<string, Box>(), [] as [string, string][]];
  for (const [index, { name = '', type = 'consumer', through = {} }] of consumers.entries()) {
    for (const [table, models] of Object.entries(through)) {
      const path = [table, ...models];
      for (const label of path)
        boxes.set(`table ${label}`, {
          label,
          caption: tables.some((own) => own.name === label) ? 'Table' : 'dbt model',
        });
      boxes.set(`consumer ${index}`, { label: name, caption: formatName(type) });
      const ids = [...path.map((label) => `table ${label}`), `consumer ${index}`];
      for (const [step, id] of ids.slice(1).entries()) edges.push([String(ids[step]), id]);
    }
  }
  return laidOut(boxes, edges);
}

/** Level through each column that it passes, at the height that dagre left free, and curved between them. */
function pathOf(graph: Layout, edge: Edge, columnWidths: Map<number, number>): string {
  const [from, to] = [graph.node(edge.v), graph.node(edge.w)];
  const side = from.x < to.x ? 1 : -1;
  const stops = [
    from,
    ...graph.edge(edge).points.filter(({ x }) => x !== from.x && x !== to.x && columnWidths.has(x)),
    to,
  ];
  const border = ({ x }: Point, towards: number): number => x + (towards * side * Number(columnWidths.get(x))) / 2;
  const curves = stops.slice(1).map((stop, index) => {
    const before = stops[index] as Point;
    const [left, right] = [border(before, 1), border(stop, -1) - 7 * side];
    return `H${left}C${(left + right) / 2} ${before.y} ${(left + right) / 2} ${stop.y} ${right} ${stop.y}`;
  });
  const head = `H${to.x - side * (to.width / 2 + 1)}m${-5 * side} -4l${5 * side} 4l${-5 * side} 4`;
  return `M${from.x + (side * from.width) / 2} ${from.y}${curves.join('')}${head}`;
}

const NodeBox: FC<{ node: Node }> = ({ node }) => {
  const { label, product, caption = 'Source', x, y, width, height } = node;
  return (
    <g transform={`translate(${x - width / 2} ${y - height / 2})`}>
      <title>{product?.reason ? `${label}: ${product.reason}` : label}</title>
      <rect width={width} height={height} rx="10" />
      <text x="14" y="24" class="title">
        {shorten(label, longestLabel)}
      </text>
      {product && <circle cx="17" cy="38" r="3" />}
      <text x={product ? 26 : 14} y="42" class="state">
        {product ? formatName(product.health) : caption}
      </text>
      {product && (
        <text x={width - 14} y="42" text-anchor="end">
          {shorten(product.domain, Math.floor((width - 110) / 6.5))}
        </text>
      )}
    </g>
  );
};

interface GraphProps {
  products: ProductSummary[];
  /** The chosen major, then all that its failure would hold up, as `name@major`. */
  impact: string[];
}

export const LineageGraph: FC<GraphProps> = ({ products, impact }) => (
  <Drawing graph={productLayout(products)} impact={impact} />
);

/** From a contract's tables, through dbt's models, to its exposures. */
export const ExposureGraph: FC<{ contract: Contract }> = ({ contract }) => (
  <Drawing graph={exposureLayout(contract)} impact={[]} />
);

const Drawing: FC<{ graph: Layout; impact: string[] }> = ({ graph, impact }) => {
  const { width, height } = graph.graph();
  const columnWidths = new Map<number, number>();
  for (const node of graph.nodes().map((id) => graph.node(id)))
    columnWidths.set(node.x, Math.max(node.width, columnWidths.get(node.x) ?? 0));
  const [chosen] = impact;
  const faded = (id: string): string => (chosen && !impact.includes(id) ? ' faded' : '');
  function edgeClass(from: string): string {
    const health = graph.node(from).product?.health ?? 'healthy';
    if (['failing', 'stale', 'blocked'].includes(health)) return `edge ${toneOf(health)}${faded(from)}`;
    return impact.includes(from) ? 'edge accent' : `edge${faded(from)}`;
  }
  const isColoured = (from: string): boolean => !/^edge$|faded/.test(edgeClass(from));
  return (
    <div class="scroll padded graph">
      <svg
        class="lineage"
        width={width}
        height={height}
        viewBox={`0 0 ${width} ${height}`}
        aria-label="Lineage, from sources on the left"
      >
        {graph
          .edges()
          .toSorted((a, b) => Number(isColoured(a.v)) - Number(isColoured(b.v)))
          .map((edge) => (
            <path class={edgeClass(edge.v)} d={pathOf(graph, edge, columnWidths)} />
          ))}
        {graph.nodes().map((id) => {
          const node = graph.node(id);
          return node.product ? (
            <a
              id={id}
              class={`node ${toneOf(node.product.health)}${faded(id)}`}
              href={`${lineagePage(id === chosen ? undefined : id)}#${id}`}
              aria-label={`${node.label}, ${node.product.health}`}
              aria-current={id === chosen ? 'true' : undefined}
            >
              <NodeBox node={node} />
            </a>
          ) : (
            <g class={`node source${faded(id)}`}>
              <NodeBox node={node} />
            </g>
          );
        })}
      </svg>
    </div>
  );
};
