// Runs as Markdown.

import type { Check, Run } from '../checks/run.ts';
import { datasetLines, findingOf, ruleLine } from './finding.ts';
import { sampleTable } from './samples.ts';
import { printable, problemsOf, runTitle, shorten, subjectOf, summarise, verdictOf } from './wording.ts';

const marks = { passed: '✅', warning: '⚠️', failed: '❌', error: '❗', skipped: '➖' };
const mostProblems = 100;

/** Markup, links and mentions in users' text stay text. */
function text(value: string): string {
  return printable(shorten(value, 400))
    .replace(/[\\`*[\]<>|~&$!#]|(?<![a-z0-9])_|_(?![a-z0-9])|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replaceAll('@', '@<!-- -->');
}

function table(headings: string[], rows: string[][]): string {
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function problemRow(check: Check): string[] {
  const { expected = '', observed, cause } = findingOf(check);
  const cells = [
    subjectOf(check),
    check.name,
    expected,
    cause ?? observed ?? '',
    check.place ? ruleLine(check.place) : '',
  ];
  return [`${marks[check.result]} ${check.result}`, ...cells.map(text)];
}

function samples(check: Check, run: Run): string[] {
  const found = sampleTable(check, run);
  if (!found) return [];
  const rows = found.rows.map((row) => row.map((cell) => (cell === null ? '*null*' : text(cell))));
  return [`#### ${text(`${subjectOf(check)}: ${check.name}`)}`, table(found.headings.map(text), rows)];
}

function section(run: Run): string[] {
  const problems = problemsOf(run);
  const shown = problems.slice(0, mostProblems);
  const facts = [
    summarise([run]),
    ...(run.server ? [`server ${run.server}`] : []),
    ...run.datasets.flatMap((dataset) => datasetLines(dataset).slice(0, 1)),
  ];
  return [
    `## ${marks[verdictOf(run)]} ${text(runTitle(run))}: ${verdictOf(run)}`,
    facts.map((fact) => `- ${text(fact)}`).join('\n'),
    ...(shown.length > 0
      ? [table(['Result', 'Where', 'Check', 'Expected', 'Observed', 'Rule'], shown.map(problemRow))]
      : []),
    ...(problems.length > shown.length ? [`And ${problems.length - shown.length} more.`] : []),
    ...shown.flatMap((check) => samples(check, run)),
  ];
}

/** For a pull request or a job summary. Among several runs, only those with problems get a section. */
export function renderMarkdown(runs: readonly Run[]): string {
  if (runs.length === 1) return `${runs.flatMap(section).join('\n\n')}\n`;
  const rows = runs.map((run) => [`${marks[verdictOf(run)]} ${verdictOf(run)}`, text(runTitle(run)), summarise([run])]);
  const sections = runs.filter((run) => run.result !== 'passed').flatMap(section);
  return `${['# Data contract tests', table(['Result', 'Contract', 'Checks'], rows), ...sections].join('\n\n')}\n`;
}

export { table as markdownTable, text as markdownText };
