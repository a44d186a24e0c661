// A queue entry as `troth runs` prints it.

import type { InputRead } from '../../products/product-table.ts';
import { printable } from '../../report/wording.ts';
import type { QueuedRun } from '../../scheduler/requests.ts';

export function subjectOf({ kind, product, major }: QueuedRun): string {
  return kind === 'product' ? `${product}@${major}` : `${kind} ${product}`;
}

function describeRead({ id, productVersion, tableVersion, partitions, connection, standIn }: InputRead): string {
  const parts = [
    [id, productVersion].join(' ').trim(),
    connection && `from ${connection}`,
    tableVersion !== undefined && `table version ${tableVersion}`,
    partitions?.length && (partitions.length > 1 ? `${partitions[0]} to ${partitions.at(-1)}` : partitions[0]),
    standIn && (standIn === 'cached' ? 'cached rows' : 'no rows'),
  ];
  return parts.filter(Boolean).join(', ');
}

export function describeQueuedRun(run: QueuedRun): string {
  const { result } = run;
  const findings =
    result?.report?.checks.filter((check) => ['failed', 'error', 'warning'].includes(check.result)) ?? [];
  const published =
    result?.tableVersion === undefined ? [] : [`${result.rowCount} rows as table version ${result.tableVersion}`];
  const fields: [label: string, lines: (string | null | undefined)[]][] = [
    ['Run', [`${run.id}, ${subjectOf(run)}${run.partition === null ? '' : `, partition ${run.partition}`}`]],
    ['Version', [result?.version]],
    ['State', [run.dead_letter ? `${run.state} (dead letter)` : run.state]],
    ['Cause', [run.cause ?? run.trigger]],
    ['Reason', [run.reason]],
    ['Attempts', [String(run.attempts)]],
    ['Queued', [run.created_at]],
    ['Finished', [run.finished_at]],
    ['Inputs', run.kind === 'product' ? (result?.inputs.map(describeRead) ?? []) : []],
    ['Published', published],
    ['Checks', findings.map((check) => `${check.result}: ${[check.name, check.reason].filter(Boolean).join('. ')}`)],
    ['Log', run.log ?? []],
  ];
  return fields
    .flatMap(([label, lines]) =>
      lines.flatMap((line, index) => (line ? `${(index === 0 ? label : '').padEnd(11)}${printable(line)}\n` : [])),
    )
    .join('');
}
