// Generates Kubernetes CronJobs.

import { createHash } from 'node:crypto';
import { Cron } from 'croner';
import { dump } from 'js-yaml';
import { TrothError } from '../../support/errors.ts';
import { bytesOf, secondsOf } from '../manifest/quantities.ts';
import { type CodegenOptions, cronOf, type Job, triggersOf, zoneOf } from './jobs.ts';

const longestCronJobName = 52;
const longestLabel = 63;
const mebibyte = 2 ** 20;
/** For Node.js itself. */
const overheadBytes = 256 * mebibyte;
const startUpSeconds = 600;
const longestDelaySeconds = 300;

/** A name that Kubernetes takes. One that had to change ends in a hash, and so stays its own. */
function fitName(name: string, longest: number): string {
  const plain = name.toLowerCase().replace(/[^a-z\d-]|^-+|-+$/g, '');
  if (plain === name && name.length <= longest) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, 8);
  return `${plain.slice(0, longest - hash.length - 1) || 'x'}-${hash}`;
}

/** When a scheduled job first comes due in a year. Of a product's triggers, the latest completes its inputs. */
function firstDue(job: Job): number {
  const due = new Cron(cronOf(job) ?? '', { timezone: zoneOf(job) }).nextRun(new Date('2023-12-31T23:59:59Z'));
  return due?.getTime() ?? 0;
}

/** Kubernetes has no events, so an event product runs in the pod of the scheduled product that leads to it. */
function leaderOf(job: Job, known: Map<Job, Job>): Job {
  const scheduled = triggersOf(job)
    .jobs.flatMap((trigger) => known.get(trigger) ?? [])
    .filter(cronOf);
  return scheduled.sort((a, b) => firstDue(b) - firstDue(a))[0] ?? job;
}

/** Every attempt to its timeout, and the longest waits between them. */
function longestRunSeconds({ product }: Job): number {
  const { resources, retry } = product.manifests.compute;
  const delay = Math.max(secondsOf(retry.initial_delay), longestDelaySeconds) * 1.2;
  return Math.ceil(retry.max_attempts * secondsOf(resources.timeout) + (retry.max_attempts - 1) * delay);
}

function container({ name, reference, product }: Job, { tenant, image }: CodegenOptions): object {
  const { cpu, memory } = product.manifests.compute.resources;
  // The declared memory bounds each of the logic, the checks and the process that runs code.
  const hasCode =
    product.runtime !== 'sql' || product.manifests.quality.checks.some(({ type }) => type === 'custom_python');
  const limit = Math.ceil((bytesOf(memory) * (hasCode ? 3 : 2) + overheadBytes) / mebibyte);
  return {
    name: fitName(name, longestLabel),
    image,
    command: ['troth', 'run', reference],
    envFrom: [{ secretRef: { name: fitName(`troth-${tenant}`, longestLabel) } }],
    resources: { requests: { cpu: String(cpu), memory }, limits: { memory: `${limit}Mi` } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
}

function cronJob(leader: Job, members: Job[], options: CodegenOptions): object {
  const { tenant, namespace } = options;
  const labels = {
    'app.kubernetes.io/managed-by': 'troth',
    'troth/tenant': fitName(tenant, longestLabel),
    'troth/domain': fitName(leader.domain, longestLabel),
    'troth/product': leader.product.name,
  };
  const containers = members.map((job) => container(job, options));
  const pod = {
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
    ...(containers.length > 1 && { initContainers: containers.slice(0, -1) }),
    containers: containers.slice(-1),
  };
  const cron = cronOf(leader);
  return {
    apiVersion: 'batch/v1',
    kind: 'CronJob',
    metadata: {
      name: fitName(`${tenant}--${leader.name}`, longestCronJobName),
      ...(namespace && { namespace }),
      labels,
    },
    spec: {
      // Kubernetes has no 7 for Sunday.
      schedule: cron?.replace(/\S+$/, sundayAsZero) ?? '0 0 1 1 *',
      timeZone: zoneOf(leader),
      suspend: cron === undefined,
      concurrencyPolicy: 'Forbid',
      jobTemplate: {
        metadata: { labels },
        spec: {
          backoffLimit: 0,
          activeDeadlineSeconds: members.reduce((sum, job) => sum + longestRunSeconds(job), startUpSeconds),
          template: { metadata: { labels }, spec: pod },
        },
      },
    },
  };
}

function sundayAsZero(weekdays: string): string {
  if (!weekdays.includes('7')) return weekdays;
  const week = new Cron(`0 0 * * ${weekdays}`, { timezone: 'UTC' }).nextRuns(7);
  return [...new Set(week.map((day) => day.getUTCDay()))].sort().join(',');
}

/** YAML with a CronJob for each job that no other leads to. One without a schedule is suspended, to start by hand. */
export function kubernetesManifests(jobs: Job[], options: CodegenOptions): string {
  if (!options.image) throw new TrothError('usage', 'Name the image that has troth in it with --image');
  const leaders = new Map<Job, Job>();
  for (const job of jobs) leaders.set(job, leaderOf(job, leaders));
  const documents = [...new Set(leaders.values())].map((leader) => {
    const members = jobs.filter((job) => leaders.get(job) === leader);
    return dump(cronJob(leader, members, options), { noRefs: true });
  });
  return `# Written by troth codegen. Change the manifests and write it again.\n${documents.join('---\n')}`;
}
