// Runs as JUnit XML.

import { countResults } from '../checks/outcome.ts';
import type { Check, Run } from '../checks/run.ts';
import { formatPlace } from '../support/errors.ts';
import { runTitle, secondsOf, subjectOf } from './wording.ts';

const outcomeTags = { failed: 'failure', error: 'error', warning: 'skipped', skipped: 'skipped' };

function escapeXml(text: string): string {
  return text
    .replace(/[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd')
    .replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function attributes(values: Record<string, string | number | null | undefined>): string {
  return Object.entries(values)
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]) => ` ${name}="${escapeXml(String(value))}"`)
    .join('');
}

function totals(runs: readonly Run[]): Record<string, string | number> {
  const checks = runs.flatMap((run) => run.checks);
  const { failed, error, warning, skipped } = countResults(checks);
  const time = runs.reduce((sum, run) => sum + secondsOf(run), 0).toFixed(3);
  return { tests: checks.length, failures: failed, errors: error, skipped: warning + skipped, time };
}

function testCase(check: Check, run: Run): string {
  // CI systems merge cases that share a name, and only the key is unique.
  const head = `    <testcase${attributes({
    classname: [run.dataContractId, subjectOf(check)].filter(Boolean).join('.') || runTitle(run),
    name: `${check.name} [${check.key}]`,
    file: check.place?.file,
    line: check.place?.line,
  })}`;
  if (check.result === 'passed') return `${head}/>`;
  const details = [
    check.place && `Rule: ${formatPlace(check.place)}`,
    check.expected && `Expected: ${check.expected}`,
    check.observed && `Observed: ${check.observed}`,
    ...(check.failedSamples ?? []).map((sample) => `Sample: ${JSON.stringify(sample)}`),
  ].flatMap((line) => (line ? [escapeXml(line)] : []));
  const tag = outcomeTags[check.result];
  const outcome = attributes({ message: check.reason ?? check.result, type: tag === 'skipped' ? null : check.type });
  return `${head}>\n      <${tag}${outcome}>${details.join('\n')}</${tag}>\n    </testcase>`;
}

/** A suite for each run and a case for each check. JUnit has no warning, so one counts as skipped. */
export function renderJunit(runs: readonly Run[]): string {
  const suites = runs.flatMap((run) => [
    `  <testsuite${attributes({ name: runTitle(run), ...totals([run]), timestamp: run.timestampStart.slice(0, 19) })}>`,
    ...run.checks.map((check) => testCase(check, run)),
    '  </testsuite>',
  ]);
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name: 'troth', ...totals(runs) })}>`,
    ...suites,
    '</testsuites>\n',
  ].join('\n');
}
