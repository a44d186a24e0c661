// The styles of the frame: colours, type and layout.

/** Colours, type and the page's frame. A tone class sets `--tone` for whatever it is on. */
export const frameStyles = `
:root {
  color-scheme: light dark;
  --page: #f7f8fa; --card: #fff; --sunken: #f3f4f7; --edge: #e3e6eb; --text: #171a21; --muted: #5f6878;
  --accent: #4f46e5; --good: #117a45; --bad: #c8283a; --warn: #a45a05; --late: #7c3aed;
  --shadow: 0 1px 2px #1018280d;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0d0f14; --card: #151821; --sunken: #1c202b; --edge: #272c39; --text: #e8eaf0; --muted: #98a1b3;
    --accent: #9aa3ff; --good: #4ccb8b; --bad: #ff7b86; --warn: #f2b24c; --late: #c0a1ff; --shadow: none;
  }
}
.good { --tone: var(--good) } .bad { --tone: var(--bad) } .warn { --tone: var(--warn) }
.late { --tone: var(--late) } .idle { --tone: var(--muted) } .accent { --tone: var(--accent) }
* { box-sizing: border-box }
body {
  margin: 0; background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 14px/1.5 Inter, -apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Helvetica Neue", Arial, sans-serif;
}
h1, h2, h3, p, dl, dd, figure, pre { margin: 0 }
h1 { font-size: 24px; line-height: 1.3; font-weight: 650; letter-spacing: -.02em }
h2, h3 { font-size: 14px; font-weight: 600 }
a { color: var(--accent); text-decoration: none }
a:hover { text-decoration: underline }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px }
code, pre { font: 12.5px/1.6 var(--mono) }
pre { padding: 10px 14px; border-radius: 8px; background: var(--sunken); overflow-x: auto; text-align: left }
pre.wrap { white-space: pre-wrap }
small { display: block; font-size: 12.5px; color: var(--muted) }
summary { cursor: pointer; color: var(--muted) }
summary svg { vertical-align: middle }
details[open] > summary { margin-bottom: 8px }
.muted { color: var(--muted) }
.unseen, .skip:not(:focus) { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%) }
.skip:focus { position: fixed; z-index: 1; top: 8px; left: 8px; padding: 8px 12px; background: var(--card) }

.frame { display: grid; grid-template-columns: 216px minmax(0, 1fr); min-height: 100vh; background: linear-gradient(90deg, var(--card) 215px, var(--edge) 215px 216px, transparent 216px) }
.side {
  position: sticky; top: 0; height: 100vh; display: flex; flex-direction: column; gap: 22px; padding: 22px 14px 16px;
  background: var(--card); border-right: 1px solid var(--edge);
}
.logo { display: flex; align-items: center; gap: 10px; padding: 0 8px; color: var(--text); font-size: 18px; font-weight: 700 }
.side nav { display: grid; gap: 2px }
.side nav a { display: flex; align-items: center; gap: 10px; padding: 8px 10px; border-radius: 8px; color: var(--muted); font-weight: 500; white-space: nowrap }
.side a:hover { text-decoration: none; color: var(--text) }
.side nav [aria-current] { color: var(--accent); background: color-mix(in srgb, var(--accent) 10%, transparent) }
.side nav svg { width: 17px; fill: none; stroke: currentColor; stroke-width: 1.9; stroke-linecap: round; stroke-linejoin: round }
.account { display: flex; align-items: center; justify-content: space-between; gap: 8px; margin-top: auto; padding: 14px 0 0 10px; border-top: 1px solid var(--edge) }
main { width: 100%; max-width: 1280px; margin: 0 auto; padding: 28px 36px 56px }
main:focus { outline: none }
main > * + *, .split > div > * + * { margin-top: 18px }
.heading { display: flex; flex-wrap: wrap; align-items: center; justify-content: space-between; gap: 12px }
.heading h1 > span { vertical-align: 4px; margin-left: 4px; letter-spacing: 0 }
.heading input { width: 290px }
.crumbs { margin-bottom: 4px; font-size: 13px; color: var(--muted) }
.split { display: grid; grid-template-columns: minmax(0, 1fr) 290px; gap: 18px; align-items: start }
.gate { max-width: 420px; padding: 16vh 16px 0 }
.gate .logo { justify-content: center }
.gate form { display: grid; grid-template-columns: minmax(0, 1fr); gap: 14px; padding: 28px }
.gate .issuer { padding: 8px 16px; border-radius: 8px; background: #4f46e5; color: #fff; font-weight: 600; text-align: center }

@media (max-width: 1100px) { .split { grid-template-columns: minmax(0, 1fr) } }
@media screen and (max-width: 800px) {
  .frame { display: block; background: none }
  .side { position: static; height: auto; flex-flow: row wrap; align-items: center; gap: 8px; padding: 12px 8px 8px; border: 0; border-bottom: 1px solid var(--edge) }
  .side nav { order: 1; display: flex; flex-wrap: wrap; width: 100% }
  .side nav a { padding-inline: 6px; font-size: 13px }
  .side nav svg { display: none }
  .account { margin: 0 0 0 auto; padding: 0; border: 0 }
  .account small, .wide { display: none }
  main { padding: 18px 14px 40px }
  .heading search, .heading input { width: 100% }
}
@media print {
  :root { --page: #fff; color-scheme: light; print-color-adjust: exact }
  body { font-size: 12px }
  .frame { display: block; background: none }
  .side { display: none }
  main { padding: 0 }
}
`;
