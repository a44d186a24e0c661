// The styles of charts.

export const chartStyles = `
.charts { display: flex; flex-wrap: wrap; gap: 14px }
.charts:empty { display: none }
.chart { flex: 1 1 max(290px, 30%); min-width: 0; display: grid; grid-template: auto 104px auto / auto minmax(0, 1fr); gap: 20px 10px; padding: 13px 20px 12px 18px }
.chart figcaption { grid-column: 1 / -1; display: flex; flex-wrap: wrap; align-items: baseline; justify-content: space-between; gap: 0 12px }
.headline { font-size: 12px; white-space: nowrap }
.chart strong { font-size: 17px; font-weight: 650; white-space: nowrap; color: var(--tone, var(--text)) }
.x-axis, .y-axis { display: flex; justify-content: space-between; font-size: 11px; line-height: 14px; color: var(--muted); white-space: nowrap }
.y-axis { flex-direction: column; margin: -7px 0; text-align: right }
.x-axis { grid-column: 2; margin-top: -12px }
.gaps { color: var(--bad) }
.legend::before { content: ""; display: inline-block; width: 14px; height: 8px; margin-right: 5px; border-radius: 2px; background: var(--accent); opacity: .22 }
.chart:nth-child(-n+2):not(:nth-last-child(1)) { flex-basis: max(290px, 45%) }
.plot { width: 100%; height: 100% }
.plot, .plot svg { overflow: visible }
.plot * { vector-effect: non-scaling-stroke }
.plot .grid { stroke: var(--edge) }
.plot .band { fill: var(--accent); opacity: .16 }
.plot .line { fill: none; stroke: var(--accent); stroke-width: 1.75; stroke-linejoin: round }
.plot .gap { stroke: var(--bad); stroke-width: 1.5; stroke-dasharray: 3 3 }
.point { outline: none }
.point rect, .point circle { fill: transparent }
.point circle, .point text { pointer-events: none }
.point text { display: none; font-size: 11px; text-anchor: end; fill: var(--text) }
.point:is(:hover, :focus) rect { fill: color-mix(in srgb, var(--accent) 12%, transparent) }
.point:focus-visible rect { stroke: var(--accent) }
.point:hover text, .plot:not(:hover) .point:focus text { display: block }
.plot .latest, .point:is(:hover, :focus) circle:not(.outlier) { fill: var(--accent) }
.plot .outlier { fill: var(--bad); stroke: color-mix(in srgb, var(--bad) 20%, transparent); stroke-width: 7 }
`;
