// The HTML report's styles, for a screen, a phone and print.

const fieldByField = `display: block;
  & thead { display: none; } & :is(caption, tbody) { display: block; }
  & tr { display: flex; flex-wrap: wrap; } & td { min-width: 0; }
  & td::before { content: attr(data-label); display: block; color: var(--soft); font: .75rem system-ui, sans-serif; }`;

export const htmlStyle = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2330; --soft: #5b6675; --line: #e0e4ea;
  --passed: #15763c; --failed: #c22a2a; --error: #8b35b8; --warning: #8f5f00; --skipped: #5b6675; }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #11151b; --card: #1a2029; --ink: #e6eaf0; --soft: #9aa6b5; --line: #2d3642;
    --passed: #56cf85; --failed: #ff8080; --error: #d19bf2; --warning: #eab948; --skipped: #9aa6b5; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 64rem; margin: 0 auto; padding: 2rem 1rem; overflow-wrap: anywhere; }
section + section { margin-top: 3rem; padding-top: 2rem; border-top: 2px solid var(--line); }
h1 { margin: 0; font-size: 1.7rem; display: flex; flex-wrap: wrap; gap: .3rem .8rem; align-items: center; }
h2 { margin: 2rem 0 .7rem; font-size: 1.1rem; }
h3 { margin: 0 0 .5rem; font-size: 1rem; font-weight: 400; }
a { color: inherit; }
code, .rows td { font: 13px/1.5 ui-monospace, monospace; }
.soft, dt, th, footer { color: var(--soft); }
.passed { --tone: var(--passed); } .failed { --tone: var(--failed); } .error { --tone: var(--error); }
.warning { --tone: var(--warning); } .skipped { --tone: var(--skipped); }
.badge { display: inline-block; padding: .1rem .6rem; border-radius: 1rem; font-size: .8rem; font-weight: 600;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 12%, transparent); text-decoration: none; }
h1 .badge, h3 .badge, td:first-child > .badge { white-space: nowrap; }
td .badge { margin: .12rem .25rem .12rem 0; }
.bar { display: flex; gap: 2px; height: .55rem; margin: 1rem 0 .4rem; border-radius: 1rem; overflow: hidden; }
.bar span { background: var(--tone); min-width: .4rem; }
.card { margin: .7rem 0; padding: 1rem 1.1rem; background: var(--card); border: 1px solid var(--line);
  border-radius: .55rem; }
article.card { border-left: 4px solid var(--tone); }
dl { display: grid; grid-template-columns: 5.5rem minmax(0, 1fr); gap: .15rem .8rem; margin: 0; }
dd { margin: 0; white-space: pre-wrap; }
.observed { color: var(--tone); font-weight: 600; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .35rem 1rem .35rem 0; text-align: left; vertical-align: top; }
th { font-size: .82rem; font-weight: 600; }
tbody tr { border-top: 1px solid var(--line); }
tbody th { width: 35%; color: var(--ink); font-size: inherit; }
.rows { width: auto; min-width: 50%; margin-top: .8rem; }
.rows td { white-space: pre-wrap; min-width: 4rem; }
caption { padding-bottom: .2rem; text-align: left; font-size: .82rem; color: var(--soft); }
/* Sample rows that would not fit side by side are listed field by field. */
.rows:has(th:nth-child(9)) { ${fieldByField} }
@media (max-width: 48rem) { .rows:has(th:nth-child(6)) { ${fieldByField} } }
@media (max-width: 30rem) { .rows:has(th:nth-child(4)) { ${fieldByField} } th, td { padding-right: .5rem; }
  tr:has(> [scope=row]) { display: grid; & > * { width: auto; padding-top: .1rem; } } table:has([scope=row]) thead { display: none; } }
summary { cursor: pointer; font-weight: 600; }
footer { margin-top: 2rem; font-size: .82rem; }
@media print {
  :root { --page: #fff; color-scheme: light; print-color-adjust: exact; }
  body { font-size: 13px; }
  main { padding: 0; }
  tr, article.card { break-inside: avoid; }
  h1, h2, summary { break-after: avoid; }
  details::details-content { content-visibility: visible; }
}
`;
