// The run report as one HTML page.

import { html, raw } from 'hono/html';
import { countResults } from '../checks/outcome.ts';
import type { Check, CheckResult, Run } from '../checks/run.ts';
import { groupsByKey } from '../support/collections.ts';
import { trothVersion } from '../support/package.ts';
import { withVisibleDirection } from '../support/text-direction.ts';
import { datasetLines, findingOf, ruleLine, withNearPaths } from './finding.ts';
import { htmlStyle } from './html-style.ts';
import { sampleTable } from './samples.ts';
import {
  counted,
  formatSeconds,
  problemsOf,
  promiseOf,
  resultIcons,
  runTitle,
  secondsOf,
  shorten,
  subjectOf,
  summarise,
  verdictOf,
  worstFirst,
} from './wording.ts';

type Markup = ReturnType<typeof html>;
type Fact = [label: string, value: string | null | undefined];

const mostUnfolded = 12;
const holds = ({ result }: Check): boolean => result === 'passed' || result === 'skipped';

function badge(result: CheckResult): Markup {
  return html`<span class="badge ${result}">${resultIcons[result]} ${result}</span>`;
}

function facts(list: Fact[]): Markup {
  const rows = list.map(([label, value]) =>
    value ? html`<dt>${label}</dt><dd class="${label.toLowerCase()}">${value}</dd>` : '',
  );
  return html`<dl>${rows}</dl>`;
}

function table(headings: string[], rows: Markup[], caption?: string): Markup {
  return html`<table class="${caption ? 'rows' : ''}">${caption && html`<caption>${caption}</caption>`}
<thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
<tbody>${rows.map((cells) => html`<tr>${cells}</tr>`)}</tbody></table>`;
}

function problem(check: Check, run: Run): Markup {
  const samples = sampleTable(check, run);
  const cell = (text: string | null, index: number): Markup =>
    html`<td data-label="${samples?.headings[index]}">${text === null ? html`<i class="soft">null</i>` : shorten(text, 300)}</td>`;
  const rows = samples?.rows.map((row) => html`${row.map(cell)}`) ?? [];
  const { expected, observed, cause } = findingOf(check);
  return html`<article class="card ${check.result}" id="${check.id}">
<h3>${badge(check.result)} <b>${subjectOf(check)}</b> ${promiseOf(check)}</h3>
${facts([
  ['Rule', check.place && ruleLine(check.place)],
  ['Expected', expected],
  ['Observed', observed],
  ['Cause', cause],
])}
${samples ? table(samples.headings, rows, samples.caption) : ''}</article>`;
}

function chip(check: Check): Markup {
  const type = check.type.replace(/^(field|model|servicelevel)_/, '').replaceAll('_', ' ');
  const label = `${resultIcons[check.result]} ${check.ruleName ?? type}`;
  const title = [check.name, check.reason].filter(Boolean).join(': ');
  return holds(check)
    ? html`<span class="badge ${check.result}" title="${title}">${label}</span>`
    : html`<a class="badge ${check.result}" title="${title}" href="#${check.id}">${label}</a>`;
}

/** The summary of one table. In a wide one, the columns that hold are folded away, to keep the problems in sight. */
function byColumn([model, checks]: [string | null, Check[]]): Markup {
  const columns = [...groupsByKey(checks, (check) => check.field)];
  const isFolded = ([, own]: [unknown, Check[]]): boolean => columns.length > mostUnfolded && own.every(holds);
  const whole = html`<i class="soft">whole ${model === null ? 'contract' : 'table'}</i>`;
  const list = (some: typeof columns): Markup =>
    table(
      ['Column', 'Checks'],
      some.map(([field, own]) => html`<th scope="row">${field ?? whole}</th><td>${own.map(chip)}</td>`),
    );
  const [shown, rest] = [columns.filter((column) => !isFolded(column)), columns.filter(isFolded)];
  return html`<h2>${model === null ? 'Other checks' : `Columns of ${model}`}</h2>
${shown.length > 0 ? html`<div class="card">${list(shown)}</div>` : ''}
${rest.length > 0 ? folded(`${counted(rest.length, 'column')} with no problem`, list(rest)) : ''}`;
}

function folded(title: string, body: Markup): Markup {
  return html`<details class="card"><summary>${title}</summary>${body}</details>`;
}

function section(run: Run): Markup {
  const counts = countResults(run.checks);
  const shares = worstFirst.filter((result) => counts[result] > 0);
  const problems = problemsOf(run);
  const everyCheck = run.checks.map(
    (check) =>
      html`<td>${badge(check.result)}</td><td>${subjectOf(check)}</td><td>${check.name}</td><td>${check.reason ?? check.observed}</td>`,
  );
  const log = facts(run.logs.map((entry) => [entry.level, entry.message]));
  return html`<section id="${run.runId}">
<h1>${runTitle(run)} ${badge(verdictOf(run))}</h1>
<div class="bar">${shares.map((result) => html`<span class="${result}" style="flex: ${counts[result]}"></span>`)}</div>
<p class="soft">${summarise([run])} in ${formatSeconds(secondsOf(run))}</p>
<div class="card">${facts([
    ['Contract', run.contractLocation && withNearPaths(run.contractLocation)],
    ['Server', run.server],
    ...run.datasets.map((dataset): Fact => ['Data', datasetLines(dataset).join('\n')]),
    ...Object.entries(run.filters ?? {}).map(([model, filter]): Fact => ['Filter', `${model}: ${filter}`]),
    ['Started', `${run.timestampStart.slice(0, 19).replace('T', ' ')} UTC`],
  ])}</div>
${[...groupsByKey(run.checks, (check) => check.model)].map(byColumn)}
${problems.length > 0 ? html`<h2>${counted(problems.length, 'problem')}</h2>` : ''}
${problems.map((check) => problem(check, run))}
${folded('Every check', table(['Result', 'Where', 'Check', 'Outcome'], everyCheck))}
${run.logs.length > 0 ? folded('Log', log) : ''}
</section>`;
}

function overview(runs: readonly Run[]): Markup {
  const rows = runs.map(
    (run) =>
      html`<td>${badge(verdictOf(run))}</td><td><a href="#${run.runId}">${runTitle(run)}</a></td><td>${summarise([run])}</td>`,
  );
  return html`<section><h1>${counted(runs.length, 'contract')}</h1><p class="soft">${summarise(runs)}</p>
<div class="card">${table(['Result', 'Contract', 'Checks'], rows)}</div></section>`;
}

/** One page that needs no other file, runs no script and makes no request. */
export function renderHtml(runs: readonly Run[]): string {
  const only = runs.length === 1 ? runs[0] : undefined;
  const page = html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${only ? `${runTitle(only)}: ${verdictOf(only)}` : 'Data contract tests'}</title>
<style>${raw(htmlStyle)}</style></head>
<body><main>${only ? '' : overview(runs)}${runs.map(section)}
<footer>Tested by Troth ${trothVersion}</footer></main></body></html>
`;
  return withVisibleDirection(String(page));
}
