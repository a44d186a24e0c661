// The output of `diff`.

import { type Change, isBreaking } from '../contract/diff/change.ts';
import type { ContractDiff } from '../contract/diff/contract-diff.ts';
import { redact } from '../support/secrets.ts';
import { markdownTable, markdownText } from './markdown.ts';
import { painter } from './terminal.ts';
import { counted, printable, shorten } from './wording.ts';

const allChanges = (diffs: ContractDiff[]): Change[] => diffs.flatMap(({ changes }) => changes);

function tally(changes: Change[]): string {
  const breaking = changes.filter(isBreaking).length;
  return `${breaking} breaking, ${counted(changes.length - breaking, 'non-breaking change')}.`;
}

function titleOf({ contract, oldVersion, newVersion }: ContractDiff): string {
  return `${contract} ${[...new Set([oldVersion, newVersion])].filter(Boolean).join(' → ')}`;
}

function versionNote({ version, oldVersion, newVersion }: ContractDiff): string | undefined {
  if (!version || version.requiredBump === 'none') return undefined;
  const needs = `This needs a new ${version.requiredBump} version`;
  if (version.hasRequiredBump) return `${needs}, and ${newVersion} is one.`;
  const suggestion = version.suggestedVersion ? `: use ${version.suggestedVersion}` : '';
  return `${needs}, but ${oldVersion === newVersion ? `it is still ${newVersion}` : `${newVersion} is not one`}${suggestion}.`;
}

const clean = (text: string): string => printable(shorten(redact(text), 400));

export function renderDiffText(diffs: ContractDiff[], colour: boolean): string {
  const paint = painter(colour);
  const changed = diffs.filter(({ changes }) => changes.length > 0);
  if (changed.length === 0)
    return `No differences detected${diffs.length > 1 ? ` in ${diffs.length} contracts` : ''}.\n`;
  const line = (one: Change): string => {
    const mark = isBreaking(one) ? paint('✗ BREAKING    ', 'failed') : paint('✓ NON_BREAKING', 'passed');
    const affects = one.affected_consumers ? `  [affects: ${clean(one.affected_consumers.join(', '))}]` : '';
    return `  ${mark} ${clean(one.path)}: ${clean(one.message)}${affects}`;
  };
  const blocks = changed.map((diff) => {
    const note = versionNote(diff);
    const heading = `${paint(clean(titleOf(diff)), 'bold')} ${paint(`(${clean(diff.location)})`, 'dim')}`;
    return [heading, ...diff.changes.map(line), ...(note ? [`  ${clean(note)}`] : [])].join('\n');
  });
  return `${[...blocks, tally(allChanges(diffs))].join('\n\n')}\n`;
}

// GitHub refuses a comment of more than 65,536 characters.
const longestComment = 60_000;

/** For a pull-request comment. Breaking changes come first, so they are the last to be cut. */
export function renderDiffMarkdown(diffs: ContractDiff[], errors: string[]): string {
  const text = (value: string): string => markdownText(redact(value));
  const changes = allChanges(diffs);
  const breaks = (diff: ContractDiff): number => Number(diff.changes.some(isBreaking));
  const verdict = changes.some(isBreaking)
    ? '❌ Breaking contract changes'
    : errors.length > 0
      ? '❗ Some contracts could not be compared'
      : '✅ No breaking contract changes';
  const blocks = [`## ${verdict}`, tally(changes), ...errors.slice(0, 10).map((error) => `❗ ${text(error)}`)];
  let room = longestComment - blocks.join('').length;
  let shown = 0;
  for (const diff of diffs.toSorted((a, b) => breaks(b) - breaks(a))) {
    const hasConsumers = diff.changes.some(({ affected_consumers }) => affected_consumers);
    const head = [`### ${text(titleOf(diff))}`, text(versionNote(diff) ?? diff.location)];
    if (diff.changes.length > 0) room -= head.join('').length + 100;
    const rows: string[][] = [];
    for (const one of diff.changes.toSorted((a, b) => Number(isBreaking(b)) - Number(isBreaking(a)))) {
      const affects = hasConsumers ? [text(one.affected_consumers?.join(', ') ?? '')] : [];
      const row = [isBreaking(one) ? '❌ breaking' : '✅ safe', text(one.path), text(one.message), ...affects];
      room -= row.join(' | ').length + 5;
      if (room > 0) rows.push(row);
    }
    shown += rows.length;
    if (rows.length > 0)
      blocks.push(...head, markdownTable(['Verdict', 'Path', 'Change', ...(hasConsumers ? ['Affects'] : [])], rows));
  }
  if (shown < changes.length) blocks.push(`${counted(changes.length - shown, 'more change')} did not fit.`);
  return `${blocks.join('\n\n')}\n`;
}

/** Akad's flat list. For a set of contracts, each entry also says which one. */
export function flatChanges(diffs: ContractDiff[], isSet: boolean): object[] {
  return diffs.flatMap(({ contract, location, changes }) =>
    changes.map(({ severity, path, message, affected_consumers }) => ({
      ...(isSet && { contract, location }),
      severity,
      path,
      message,
      ...(affected_consumers && { affected_consumers }),
    })),
  );
}
