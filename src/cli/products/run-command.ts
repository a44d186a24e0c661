// `troth run PRODUCT` and `troth run --stale`.

import { countResults } from '../../checks/outcome.ts';
import { Catalog } from '../../products/catalog/catalog.ts';
import { linksOf, withUpstreamsFirst } from '../../products/catalog/lineage.ts';
import { tableName } from '../../products/manifest/inputs-schema.ts';
import type { PlanRequest } from '../../products/run/plan-run.ts';
import { exitCodeOfRuns, runProduct } from '../../products/run/run-product.ts';
import type { ProductRun } from '../../products/run/step.ts';
import { withNearPaths } from '../../report/finding.ts';
import { renderTerminal, wantsColour } from '../../report/terminal.ts';
import { counted, formatSeconds } from '../../report/wording.ts';
import { inQueue } from '../../scheduler/local-runs.ts';
import type { RemoteProducts } from '../../server/client/remote-products.ts';
import { interrupted, printJson } from '../define-command.ts';
import type { RegistryFlags } from '../registry-flags.ts';
import { logLine, withProducts } from './local-context.ts';
import { remoteOf } from './remote.ts';

/** Only `--stale` may go without a product. */
export async function runProductCommand(
  product: string | undefined,
  { json, registryUrl, partition, from, to, upstream, stale, forceReload }: PlanRequest & RegistryFlags,
): Promise<void> {
  const onRun = (run: ProductRun): void => void (json ? process.stderr : process.stdout).write(describeRun(run, !json));
  const remote = await remoteOf({ ...(registryUrl && { registryUrl }) });
  const runs: ProductRun[] = [];
  // Whether a product is stale is known only once those above it have been rebuilt.
  const targets = product !== undefined && !(stale && upstream) ? [product] : await inBuildOrder(remote, product);
  for (const target of targets) {
    const request = { product: target, partition, from, to, upstream, stale, forceReload, onRun };
    runs.push(
      ...(await (remote?.run(request, logLine, interrupted) ??
        withProducts((context) => runProduct(context, { ...request, around: inQueue })))),
    );
  }
  if (json) printJson({ runs });
  else if (runs.length === 0) console.log('Nothing is stale.');
  process.exitCode = exitCodeOfRuns(runs);
}

/** Every major in service, or the product and all that it depends on. */
async function inBuildOrder(remote: RemoteProducts | undefined, product: string | undefined): Promise<string[]> {
  const links = await (remote?.lineage() ??
    withProducts(async ({ db, now }) => {
      const catalog = await Catalog.open(db);
      return catalog.inService(now()).map((each) => linksOf(catalog, each));
    }));
  const all = links.map(({ name }) => name);
  if (product === undefined) return withUpstreamsFirst(links, all);
  const target = all.find((each) => each === product || each.startsWith(`${product}@`));
  // A name that is not known is refused by the run.
  return target === undefined ? [product] : withUpstreamsFirst(links, [target]);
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
