// The styles of cards, tables, labels and forms.

export const componentStyles = `
.card { background: var(--card); border: 1px solid var(--edge); border-radius: 12px; box-shadow: var(--shadow); overflow: hidden }
.card > header, .card > footer { display: flex; align-items: baseline; justify-content: space-between; gap: 16px; padding: 13px 18px }
.card > header { border-bottom: 1px solid var(--edge) }
.card > header h2 { flex-shrink: 0; max-width: 75% }
.card > footer { justify-content: end; border-top: 1px solid var(--edge) }
.card > .pager { justify-content: space-between }
.padded { padding: 16px 18px }
.tiles { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(0, 1fr); gap: 14px }
.tile { display: grid; align-content: start; padding: 14px 18px; color: var(--text) }
.tile:hover, .tile[aria-current] { border-color: var(--tone); text-decoration: none }
.tile span { font-weight: 500 }
.tile strong { font-size: 30px; line-height: 1.3; font-weight: 650; color: var(--tone) }

.scroll { position: relative; overflow-x: auto }
table { width: 100%; border-collapse: collapse }
th, td { padding: 10px 18px; text-align: left }
th { padding-block: 7px; font-size: 12px; font-weight: 500; color: var(--muted); background: var(--sunken); white-space: nowrap }
td { border-top: 1px solid var(--edge) }
td:first-child { min-width: 7em }
tbody tr:hover { background: color-mix(in srgb, var(--sunken) 55%, transparent) }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.number, .tight { width: 1% }
.label { width: 18% }
.promises { min-width: 7.5em }
.word { overflow-wrap: normal }
.scope { overflow: hidden; display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2 }
.name { font-weight: 600; color: var(--text) }
time { white-space: nowrap }

.status, .chip {
  display: inline-block; padding: 1px 9px; font-size: 12px; line-height: 20px; font-weight: 500;
  color: var(--tone, var(--muted)); background: color-mix(in srgb, var(--tone, var(--muted)) 10%, transparent);
}
.status { border-radius: 11px; white-space: nowrap }
.status::before, .tile span::before { content: ""; display: inline-block; width: 6px; height: 6px; margin: 0 6px 1px 0; border-radius: 50%; background: var(--tone) }
.chip { margin: 2px 4px 2px 0; border-radius: 6px }
.chip strong { color: var(--text) }
.strip { display: flex; align-items: end; gap: 2px; height: 22px }
.strip a { width: 7px; height: 22px; border-radius: 2px; background: var(--tone) }
.strip .good { height: 14px; opacity: .55 }
.strip a:hover { opacity: 1 }
.notice {
  display: flex; flex-wrap: wrap; justify-content: space-between; gap: 4px 16px; padding: 10px 16px; border-radius: 10px;
  border: 1px solid color-mix(in srgb, var(--tone) 30%, transparent); background: color-mix(in srgb, var(--tone) 7%, transparent);
}
.notice strong, .notice a { color: var(--tone) }
.tabs { display: flex; gap: 24px; border-bottom: 1px solid var(--edge) }
.tabs a { margin-bottom: -1px; padding: 8px 0; border-bottom: 2px solid transparent; color: var(--muted); font-weight: 500 }
.tabs a:hover { color: var(--text); text-decoration: none }
.tabs [aria-current] { color: var(--text); border-color: var(--accent) }
.facts { display: grid; gap: 14px; padding: 16px 18px }
.facts dt { font-size: 12px; color: var(--muted) }
.facts dd > div + div { margin-top: 6px }
.facts.inline { display: flex; flex-wrap: wrap; gap: 10px 40px; padding: 0 }
.empty { display: grid; grid-template-columns: minmax(0, auto); justify-content: center; gap: 6px; padding: 40px 18px; text-align: center }
.empty h3 { font-size: 16px; white-space: pre-line }
.empty pre { margin-top: 10px }
.problem { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; padding: 16px 18px }
.problem + .problem { border-top: 1px solid var(--edge) }
.problem .status { margin-right: 6px }
.samples caption { padding-bottom: 4px; text-align: left; font-size: 12px; color: var(--muted) }
.samples table { width: auto; min-width: 50%; border: 1px solid var(--edge) }
.samples td { unicode-bidi: isolate; padding-block: 5px; font: 12.5px/1.6 var(--mono); overflow-wrap: break-word }
.diff pre { min-width: max-content; padding: 0 0 6px; border-radius: 0; border-top: 1px solid var(--edge); background: none }
.diff span { display: block; padding: 0 18px }
.diff .muted { margin-bottom: 6px; padding-block: 4px; background: var(--sunken) }
.diff .good, .diff .bad { color: var(--tone); background: color-mix(in srgb, var(--tone) 10%, transparent) }

label { display: grid; gap: 3px; font-size: 12px; color: var(--muted) }
input, select, textarea, button { min-height: 36px; padding: 6px 12px; border: 1px solid var(--edge); border-radius: 8px; background: var(--card); color: var(--text); font: inherit; font-size: 14px }
textarea { font: 12.5px/1.6 var(--mono) }
input[type=checkbox] { min-height: 0; accent-color: var(--accent) }
button { padding-inline: 16px; border: 0; background: #4f46e5; color: #fff; font-weight: 600; cursor: pointer; white-space: nowrap }
button.quiet { padding-inline: 8px; background: none; color: var(--muted); font-size: 13px; font-weight: 400 }
button.secondary { border: 1px solid var(--edge); background: var(--card); color: var(--text); font-weight: 500 }
.action, .actions { display: flex; flex-wrap: wrap; align-items: end; gap: 10px }
.actions { gap: 14px 28px; padding: 16px 18px }
.action label { flex: 1 1 150px; min-width: 0 }
label > input, label > select, label > textarea { min-width: 0 }
.filters { display: flex; flex-wrap: wrap; align-items: end; gap: 12px; padding: 14px 18px; border-bottom: 1px solid var(--edge) }
.filters fieldset { display: flex; flex-wrap: wrap; gap: 10px; margin: 0; padding: 0 0 7px; border: 0 }
.filters fieldset label { display: flex; align-items: center }
.grow { flex: 1; min-width: 0 }
.operation { padding: 10px 18px }
.operation + .operation { border-top: 1px solid var(--edge) }
.operation form { display: grid; grid-template-columns: minmax(0, 1fr); gap: 10px; padding: 6px 0 }
.operation button { justify-self: start }
.operation pre { max-height: 420px }
.operation pre:empty { display: none }

@media screen and (max-width: 800px) {
  .tiles { grid-auto-flow: row; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 10px }
  .tiles > :last-child:nth-child(odd) { grid-column: 1 / -1 }
  th, td { padding-inline: 6px }
  tr > :first-child, .card > header, .filters, .problem { padding-left: 14px }
  tr > :last-child, .card > header, .filters, .problem { padding-right: 14px }
  .label { width: auto }
  input, select { font-size: 16px }
}
@media print {
  .card, .scroll { overflow: visible; box-shadow: none }
  .card > .pager, .action, .filters button, search { display: none }
  tr, .chart, .tile, .problem { break-inside: avoid }
  th, td { padding-inline: 6px }
  .samples td, .samples th { overflow-wrap: anywhere; white-space: normal }
  .samples td:first-child { min-width: 0 }
  pre, .diff pre { min-width: 0; white-space: pre-wrap }
}
`;
