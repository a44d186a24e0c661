import { countResults } from '../../checks/outcome.ts';
import { tableName } from '../../products/manifest/inputs-schema.ts';
import type { PlanRequest } from '../../products/run/plan-run.ts';
import { exitCodeOfRuns, runProduct } from '../../products/run/run-product.ts';
import type { ProductRun } from '../../products/run/step.ts';
import { withNearPaths } from '../../report/finding.ts';
import { renderTerminal, wantsColour } from '../../report/terminal.ts';
import { counted, formatSeconds } from '../../report/wording.ts';
import { inQueue } from '../../scheduler/local-runs.ts';
import { interrupted, printJson } from '../define-command.ts';
import type { RegistryFlags } from '../registry-flags.ts';
import { logLine, withProducts } from './local-context.ts';
import { remoteOf } from './remote.ts';

export async function runProductCommand(
  product: string,
  { json, registryUrl, partition, from, to, upstream }: PlanRequest & RegistryFlags,
): Promise<void> {
  const onRun = (run: ProductRun): void => void (json ? process.stderr : process.stdout).write(describeRun(run, !json));
  const request = { product, partition, from, to, upstream, onRun };
  const remote = await remoteOf({ ...(registryUrl && { registryUrl }) });
  const runs = await (remote?.run(request, logLine, interrupted) ??
    withProducts((context) => runProduct(context, { ...request, around: inQueue })));
  if (json) printJson({ runs });
  process.exitCode = exitCodeOfRuns(runs);
}

function describeRun(run: ProductRun, withReport: boolean): string {
  const { status, report, partitions, rejectedRows } = run;
  const title = `${run.product} ${run.version}${run.partition === null ? '' : `, partition ${run.partition}`}`;
  const hasFindings = report && (report.result !== 'passed' || report.logs.some(({ level }) => level === 'ERROR'));
  const isErrorOnly = status === 'error' && run.code !== 'check-broken';
  const details =
    withReport && hasFindings && !isErrorOnly
      ? `${renderTerminal(report, { colour: wantsColour(process.stdout) })}\n`
      : '';
  if (status === 'skipped') return `${title}: skipped, since ${run.reason}\n`;
  if (status !== 'published') {
    const query = `troth query "FROM ${tableName(run.product)}" --rejected`;
    const kept = rejectedRows ? `The staged rows are in ${withNearPaths(rejectedRows)}. See them with: ${query}\n` : '';
    return `${details}${title}: nothing published. ${run.reason}\n${kept}`;
  }
  const { passed, warning } = countResults(report?.checks ?? []);
  const where = partitions && run.partition === null ? ` in ${counted(partitions.length, 'partition')}` : '';
  const checks = `${counted(passed, 'check')} passed${warning > 0 ? `, ${counted(warning, 'warning')}` : ''}`;
  return `${details}${title}: published ${counted(run.rowCount ?? 0, 'row')}${where} as table version ${run.tableVersion} (${checks}, ${formatSeconds(run.seconds)})\n`;
}
