// Runs as text for a terminal.

import type { Check, CheckResult, Run } from '../checks/run.ts';
import type { Place } from '../support/errors.ts';
import { present } from '../support/present.ts';
import { datasetLines, findingOf, ruleLine, withNearPaths } from './finding.ts';
import { type SampleTable, sampleTable } from './samples.ts';
import {
  counted,
  formatSeconds,
  printable,
  problemsOf,
  promiseOf,
  resultIcons,
  runTitle,
  secondsOf,
  shorten,
  subjectOf,
  summarise,
  verdictOf,
} from './wording.ts';

export interface TerminalOptions {
  colour?: boolean | undefined;
  /** Also list the checks that passed. */
  verbose?: boolean | undefined;
  /** The text of a line of the contract, to quote beside its number. */
  sourceLine?: ((place: Place) => string | undefined) | undefined;
}

const styleCodes = { failed: 31, error: 35, warning: 33, passed: 32, skipped: 2, dim: 2, bold: 1, place: 36 };
type Paint = (text: string, style: keyof typeof styleCodes) => string;

const widestCell = 48;
const mostNotes = 5;

export function painter(colour: boolean | undefined): Paint {
  return (text, style) => (colour && text ? `\x1b[${styleCodes[style]}m${text}\x1b[0m` : text);
}

export function wantsColour(stream: { isTTY?: boolean }): boolean {
  return Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
}

/** One run: what was read, each problem with its rule and rows, and the rest in a line. */
export function renderTerminal(run: Run, options: TerminalOptions = {}): string {
  const paint = painter(options.colour);
  const listed = (result: CheckResult): Check[] => run.checks.filter((check) => check.result === result);
  const blocks = [
    heading(run, paint),
    ...problems(run, paint, options),
    options.verbose ? listed('passed').map((check) => checkLine(check, paint)) : [],
    skipped(listed('skipped'), paint, { verbose: options.verbose || run.dryRun }),
    run.logs.map(({ level, message }) => {
      const text = printable(withNearPaths(message));
      return level === 'INFO' ? paint(text, 'dim') : `${paint(level, level === 'WARN' ? 'warning' : 'failed')} ${text}`;
    }),
    [`${verdict(run, paint)}  ${summarise([run], paint)} ${paint(`in ${formatSeconds(secondsOf(run))}`, 'dim')}`],
  ];
  return `${blocks
    .filter((block) => block.length > 0)
    .map((block) => block.join('\n'))
    .join('\n\n')}\n`;
}

/** A line for each of many runs, and their totals. */
export function renderOverview(runs: readonly Run[], seconds: number, options: TerminalOptions = {}): string {
  const paint = painter(options.colour);
  const titles = runs.map((run) => titleOf(run));
  const width = Math.min(widestCell, Math.max(...titles.map(displayWidth)));
  const widestSummary = Math.max(...runs.map((run) => summarise([run]).length));
  const lines = runs.map((run, index) => {
    const icon = paint(resultIcons[verdictOf(run)], verdictOf(run));
    const gap = ' '.repeat(widestSummary - summarise([run]).length);
    return `${icon} ${pad(present(titles[index]), width)}  ${summarise([run], paint)}${gap}  ${context(run, paint)}`.trimEnd();
  });
  const held = runs.filter((run) => run.result === 'passed' || run.result === 'warning').length;
  const contracts = counted(runs.length, 'contract');
  const total = paint(
    runs.some((run) => run.dryRun) ? `${contracts} not tested` : `${held} of ${contracts} held`,
    'bold',
  );
  return `${lines.join('\n')}\n\n${total}  ${summarise(runs, paint)} ${paint(`in ${formatSeconds(seconds)}`, 'dim')}\n`;
}

function verdict(run: Run, paint: Paint): string {
  const result = verdictOf(run);
  const word = {
    passed: 'PASSED',
    warning: 'PASSED WITH WARNINGS',
    failed: 'FAILED',
    error: 'COULD NOT CHECK',
    skipped: 'NOT TESTED',
  }[result];
  return paint(paint(`${resultIcons[result]} ${word}`, 'bold'), result);
}

function titleOf(run: Run): string {
  return printable(withNearPaths(runTitle(run)));
}

function context({ dataContractId, contractLocation, server }: Run, paint: Paint): string {
  const parts = [dataContractId && withNearPaths(contractLocation ?? ''), server && `server ${server}`];
  return paint(printable(parts.filter(Boolean).join(', ')), 'dim');
}

function heading(run: Run, paint: Paint): string[] {
  const details = run.datasets.flatMap((dataset) => {
    const [summary, ...notes] = datasetLines(dataset);
    const filter = run.filters?.[dataset.model];
    return [
      `· ${summary}`,
      ...(filter ? [`  only rows where ${filter}`] : []),
      ...notes.slice(0, mostNotes).map((note) => `  ${note}`),
      ...(notes.length > mostNotes ? [`  and ${notes.length - mostNotes} more, which --json lists`] : []),
    ];
  });
  return [
    `${run.dryRun ? 'Planning' : 'Testing'} ${paint(titleOf(run), 'bold')}  ${context(run, paint)}`.trimEnd(),
    ...details.map((detail) => paint(`  ${printable(detail)}`, 'dim')),
  ];
}

function checkLine(check: Check, paint: Paint): string {
  const parts = [paint(printable(subjectOf(check)), 'bold'), printable(promiseOf(check))];
  return `${paint(resultIcons[check.result], check.result)} ${parts.filter(Boolean).join('  ')}`;
}

/** One fault in a file or a connection can stop every check, and is told once. */
function problems(run: Run, paint: Paint, options: TerminalOptions): string[][] {
  const groups = new Map<unknown, { first: Check; others: number }>();
  for (const check of problemsOf(run)) {
    const key = (check.result === 'error' && !options.verbose && check.reason) || check;
    const group = groups.get(key);
    if (group) group.others++;
    else groups.set(key, { first: check, others: 0 });
  }
  return [...groups.values()].map(({ first, others }) => [
    ...problem(first, run, paint, options),
    ...(others > 0 ? [paint(`  The same stopped ${counted(others, 'other check')}; --verbose lists them`, 'dim')] : []),
  ]);
}

function problem(check: Check, run: Run, paint: Paint, options: TerminalOptions): string[] {
  const rows: [label: string, text: string][] = [];
  if (check.place) {
    const place = ruleLine(check.place);
    // A general error may point at a server, and that line may hold a password.
    const source = check.type === 'general' ? '' : (options.sourceLine?.(check.place)?.trim() ?? '');
    rows.push(['rule', `${paint(printable(place), 'place')}  ${paint(printable(shorten(source, 80)), 'dim')}`]);
  }
  const { expected, observed, cause = '' } = findingOf(check);
  if (expected) rows.push(['expected', printable(expected)]);
  if (observed) rows.push(['observed', paint(printable(observed), check.result)]);
  const lines = cause.split(/\r?\n/).filter((line) => line.trim());
  for (const [index, line] of lines.entries()) rows.push([index === 0 ? 'cause' : '│', printable(line)]);
  const table = sampleTable(check, run);
  return [
    checkLine(check, paint),
    ...rows.map(([label, text]) => `  ${paint(label.padEnd(8), 'dim')}  ${text}`.trimEnd()),
    ...(table ? tableLines(table, paint) : []),
  ];
}

function skipped(checks: Check[], paint: Paint, options: TerminalOptions): string[] {
  const reasonOf = (check: Check): string => printable(check.reason ?? 'no reason given');
  if (options.verbose) return checks.map((check) => `${checkLine(check, paint)}  ${paint(reasonOf(check), 'dim')}`);
  const counts = new Map<string, number>();
  for (const reason of checks.map(reasonOf)) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  const lines = [...counts].slice(0, mostNotes).map(([reason, count]) => `- ${count} skipped: ${reason}`);
  if (counts.size > mostNotes) lines.push('- more were skipped; --verbose lists them');
  return lines.map((line) => paint(line, 'dim'));
}

function tableLines({ headings, rows, locationColumns }: SampleTable, paint: Paint): string[] {
  const texts = [headings, ...rows].map((row) => row.map((cell) => printable(shorten(cell ?? 'null', widestCell))));
  const widths = headings.map((_, column) => Math.max(...texts.map((row) => displayWidth(row[column] ?? ''))));
  return texts.map((row, index) => {
    const cells = row.map((text, column) => {
      const padded = column === row.length - 1 ? text : pad(text, widths[column] ?? 0);
      const isValue = index > 0 && column >= locationColumns && rows[index - 1]?.[column] !== null;
      return isValue ? padded : paint(padded, 'dim');
    });
    return `  ${paint('│', 'dim')} ${cells.join('  ')}`;
  });
}

function displayWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  const wide = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{1f300}-\u{1faff}]/gu;
  return [...text.replace(/[\p{Mn}\p{Cf}]/gu, '').replace(wide, '  ')].length;
}

function pad(text: string, width: number): string {
  return text + ' '.repeat(Math.max(0, width - displayWidth(text)));
}
