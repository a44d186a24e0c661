// The styles of the product pages and the lineage.

export const productStyles = `
.figure { display: grid; align-content: start; padding: 14px 18px }
.figure strong { font-size: 24px; line-height: 1.45; font-weight: 650; letter-spacing: -.01em }
h2.large { font-size: 17px; font-weight: 650 }
.switch { display: flex; flex-wrap: wrap; padding: 3px; border: 1px solid var(--edge); border-radius: 9px; background: var(--sunken) }
.switch a { padding: 3px 12px; border-radius: 6px; font-size: 13px; color: var(--muted) }
.switch [aria-current] { background: var(--card); box-shadow: var(--shadow); color: var(--text); font-weight: 500 }
.whole { white-space: nowrap }
.owner { min-width: 11em }
.bar { display: block; width: 100%; height: 8px; fill: var(--accent); opacity: .55 }
.cause { padding: 12px 18px; border-bottom: 1px solid var(--edge) }
.links { display: flex; flex-wrap: wrap; gap: 4px 16px }
.chip[aria-current] { outline: 1px solid currentColor }
.graph { max-height: 72vh; overflow: auto; scroll-padding: 24vh 30% }
html:has(.graph) { scroll-padding-top: 50vh }
.lineage { display: block; margin: 12px auto }
.lineage .edge { fill: none; stroke: var(--tone, color-mix(in srgb, var(--muted) 55%, var(--card))); stroke-width: 1.6; stroke-linecap: round; stroke-linejoin: round }
.lineage .node:hover { text-decoration: none }
.lineage rect { fill: color-mix(in srgb, var(--tone) 7%, var(--card)); stroke: color-mix(in srgb, var(--tone) 45%, var(--card)); stroke-width: 1.2 }
.lineage a:hover rect, .lineage [aria-current] rect { stroke: var(--tone); stroke-width: 2.2 }
.lineage .source rect { fill: var(--sunken); stroke: var(--edge) }
.lineage text { font-size: 12px; fill: var(--muted) }
.lineage .title { font-size: 13px; font-weight: 600; fill: var(--text) }
.lineage .source .title { font-weight: 500 }
.lineage circle, .lineage .state { fill: var(--tone, var(--muted)) }
.lineage .faded:not(:hover, :focus) { opacity: .5 }
@media print { .graph { max-height: none } .lineage { max-width: 100%; height: auto } }
@media screen and (max-width: 800px) {
  .tabs { flex-wrap: wrap; gap: 0 14px; font-size: 13px; white-space: nowrap }
  .figure { padding: 12px 14px }
}
`;
