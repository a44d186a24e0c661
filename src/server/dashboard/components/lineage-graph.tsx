import type { FC } from 'hono/jsx';
import { shorten } from '../../../report/wording.ts';
import type { ProductSummary } from '../../../serving/catalog/shapes.ts';
import { formatName } from '../format.ts';
import { type LineageEdge, type LineageNode, layOut, nodeSize } from '../lineage-layout.ts';
import { lineagePage } from '../links.ts';
import { toneOf } from './status.tsx';

interface GraphProps {
  products: ProductSummary[];
  /** The chosen product, then all that its failure would hold up. */
  impact: string[];
}

const NodeBox: FC<{ node: LineageNode }> = ({ node: { label, product, x, y } }) => (
  <g transform={`translate(${x} ${y})`}>
    <title>{product?.reason ? `${label}: ${product.reason}` : label}</title>
    <rect {...nodeSize} rx="10" />
    <text x="14" y="24" class="title">
      {shorten(label, 21)}
    </text>
    {product && <circle cx="17" cy="38" r="3" />}
    <text x={product ? 26 : 14} y="42" class="state">
      {product ? formatName(product.health) : 'Source'}
    </text>
    {product && (
      <text x={nodeSize.width - 14} y="42" text-anchor="end">
        {shorten(product.domain, 11)}
      </text>
    )}
  </g>
);

export const LineageGraph: FC<GraphProps> = ({ products, impact }) => {
  const { nodes, edges, width, height } = layOut(products);
  const [chosen] = impact;
  const isHit = ({ product }: LineageNode): boolean => product !== undefined && impact.includes(product.name);
  const faded = (node: LineageNode): string => (chosen && !isHit(node) ? ' faded' : '');
  function edgeClass({ from }: LineageEdge): string {
    const health = from.product?.health ?? 'healthy';
    if (['failing', 'stale', 'blocked'].includes(health)) return `edge ${toneOf(health)}${faded(from)}`;
    return isHit(from) ? 'edge accent' : `edge${faded(from)}`;
  }
  const isColoured = (edge: LineageEdge): boolean => !/^edge$|faded/.test(edgeClass(edge));
  return (
    <div class="scroll padded">
      <svg class="lineage" width={width} height={height} aria-label="Lineage, from sources on the left">
        {edges
          .toSorted((a, b) => Number(isColoured(a)) - Number(isColoured(b)))
          .map((edge) => (
            <path class={edgeClass(edge)} d={edge.path} />
          ))}
        {nodes.map((node) =>
          node.product ? (
            <a
              class={`node ${toneOf(node.product.health)}${faded(node)}`}
              href={lineagePage(node.label === chosen ? undefined : node.label)}
              aria-label={`${node.label}, ${node.product.health}`}
              aria-current={node.label === chosen ? 'true' : undefined}
            >
              <NodeBox node={node} />
            </a>
          ) : (
            <g class={`node source${faded(node)}`}>
              <NodeBox node={node} />
            </g>
          ),
        )}
      </svg>
    </div>
  );
};
