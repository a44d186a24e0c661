// Sources and products as a graph, laid out by dagre.

import { Graph, layout } from '@dagrejs/dagre';
import type { FC } from 'hono/jsx';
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

function laidOut(products: ProductSummary[]): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir: 'LR', nodesep: 18, edgesep: 10, ranksep: 56, marginx: 4, marginy: 4 });
  const box = (label: string): Size & { label: string } => ({
    label,
    width: Math.max(184, Math.ceil(Math.min(label.length, longestLabel) * characterWidth) + 28),
    height: nodeHeight,
  });
  for (const product of products) graph.setNode(referenceTo(product), { ...box(labelOf(product, products)), product });
  for (const product of products) {
    for (const source of product.sources) graph.setNode(`source ${source}`, box(source));
    for (const from of [...product.sources.map((source) => `source ${source}`), ...product.upstream_refs])
      if (graph.hasNode(from)) graph.setEdge(from, referenceTo(product), {});
  }
  if (graph.edgeCount() > mostQuickEdges) leaveServerThread();
  layout(graph);
  return graph;
}

const sideOf = ({ x, y, width }: Node, side: -1 | 1): Point => ({ x: x + (side * width) / 2, y });

/** Through dagre's bends, level at both ends, to an arrowhead. */
function pathOf(from: Node, to: Node, { points }: { points: Point[] }): string {
  const side = sideOf(from, 1).x < sideOf(to, -1).x ? 1 : -1;
  const [start, end] = [sideOf(from, side), sideOf(to, side === 1 ? -1 : 1)];
  const stops = [start, ...points.slice(1, -1), { ...end, x: end.x - 7 * side }];
  const curves = stops.slice(1).map(({ x, y }, index) => {
    const before = stops[index] as Point;
    return `C${(before.x + x) / 2} ${before.y} ${(before.x + x) / 2} ${y} ${x} ${y}`;
  });
  return `M${start.x} ${start.y}${curves.join('')}H${end.x - side}m${-5 * side} -4l${5 * side} 4l${-5 * side} 4`;
}

const NodeBox: FC<{ node: Node }> = ({ node }) => {
  const { label, product, width, height } = node;
  const { x, y } = sideOf(node, -1);
  return (
    <g transform={`translate(${x} ${y - height / 2})`}>
      <title>{product?.reason ? `${label}: ${product.reason}` : label}</title>
      <rect width={width} height={height} rx="10" />
      <text x="14" y="24" class="title">
        {shorten(label, longestLabel)}
      </text>
      {product && <circle cx="17" cy="38" r="3" />}
      <text x={product ? 26 : 14} y="42" class="state">
        {product ? formatName(product.health) : 'Source'}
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

export const LineageGraph: FC<GraphProps> = ({ products, impact }) => {
  const graph = laidOut(products);
  const { width, height } = graph.graph();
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
            <path class={edgeClass(edge.v)} d={pathOf(graph.node(edge.v), graph.node(edge.w), graph.edge(edge))} />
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
