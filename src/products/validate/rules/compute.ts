// The rules on `compute.yaml`.

import { extname } from 'node:path';
import { type Product, placeOf } from '../../manifest/product.ts';
import { bytesOf, secondsOf } from '../../manifest/quantities.ts';
import { logicExtensions } from '../../manifest/read-product.ts';
import type { Findings } from '../findings.ts';

const leastMemory = '64Mi';
// Timers overflow a little past 24 days.
const longestRun = '7d';

export async function checkCompute(product: Product, findings: Findings): Promise<void> {
  const { mode, schedule, resources } = product.manifests.compute;
  const at = (...path: string[]) => placeOf(product, 'compute', ...path);
  const logic = findings.rule('Run plan', 'entrypoint');
  if (product.files.read(product.entrypoint) === undefined) {
    logic.error(at('entrypoint'), `the entrypoint ${product.entrypoint} does not exist`);
  } else if (!logicExtensions[product.runtime].includes(extname(product.entrypoint))) {
    logic.error(at('entrypoint'), `${product.entrypoint} is not a file for the ${product.runtime} runtime`);
  }

  const supported = findings.rule('Run plan', 'compute');
  if (mode !== 'transform') supported.error(at('mode'), `mode "${mode}" is not supported`, 'Use transform.');
  if (bytesOf(resources.memory) < bytesOf(leastMemory)) {
    supported.error(at('resources', 'memory'), `a run needs at least ${leastMemory} of memory`);
  }
  if (secondsOf(resources.timeout) === 0 || secondsOf(resources.timeout) > secondsOf(longestRun)) {
    supported.error(at('resources', 'timeout'), `the timeout must be above 0 and at most ${longestRun}`);
  }

  const timing = findings.rule('Run plan', 'schedule');
  try {
    if (schedule.timezone !== 'UTC') new Intl.DateTimeFormat('en', { timeZone: schedule.timezone });
  } catch {
    timing.error(
      at('schedule', 'timezone'),
      `"${schedule.timezone}" is not a time zone`,
      'Use an IANA name, such as Europe/Paris.',
    );
  }
  if (schedule.type !== 'cron') {
    if (schedule.expression) timing.error(at('schedule', 'expression'), 'an expression needs type: cron');
    return;
  }
  const fault = await cronFault(schedule.expression);
  if (fault) timing.error(at('schedule', 'expression'), fault);
}

async function cronFault(expression: string | undefined): Promise<string | undefined> {
  if (expression?.trim().split(/\s+/).length !== 5) return 'a cron schedule needs an expression of five fields';
  const { Cron } = await import('croner');
  try {
    return new Cron(expression).nextRun() ? undefined : `the cron expression "${expression}" never comes due`;
  } catch (error) {
    return `the cron expression is not valid: ${(error as Error).message.replace(/^CronPattern: |\.$/g, '')}`;
  }
}
