// Annotations for GitHub Actions and Azure Pipelines.

import { relative, resolve } from 'node:path';
import type { Check, Run } from '../checks/run.ts';
import { describeProblem, problemsOf, runTitle } from './wording.ts';

interface Annotation {
  level: 'error' | 'warning';
  file: string | undefined;
  line: number | undefined;
  title: string;
  message: string;
}

/** `root` is the checkout, which CI systems take paths from. */
function annotationsOf(runs: readonly Run[], root: string): Annotation[] {
  const annotate = (check: Check, run: Run): Annotation => {
    const location = check.place?.file ?? run.contractLocation;
    const isFile = location !== undefined && !/^(<|\w{2,}:)/.test(location);
    return {
      level: check.result === 'warning' ? 'warning' : 'error',
      file: isFile ? relative(root, resolve(location)).replaceAll('\\', '/') : undefined,
      line: check.place?.line,
      title: `${runTitle(run)}: ${check.name}`,
      message: describeProblem(check),
    };
  };
  return runs.flatMap((run) => problemsOf(run).map((check) => annotate(check, run)));
}

function properties(values: Record<string, string | number | undefined>, encode: (text: string) => string): string[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encode(`${value}`)}`,
  );
}

/** GitHub Actions workflow commands. */
export function renderGithubAnnotations(runs: readonly Run[], root: string): string {
  return annotationsOf(runs, root)
    .map(({ level, message, ...place }) => {
      const list = properties(place, (text) => text.replace(/[%\r\n:,]/g, encodeURIComponent));
      return `::${level} ${list.join(',')}::${message.replace(/[%\r\n]/g, encodeURIComponent)}\n`;
    })
    .join('');
}

/** Azure Pipelines logging commands. */
export function renderAzureAnnotations(runs: readonly Run[], root: string): string {
  const encode = (text: string): string => text.replaceAll('%', '%AZP25').replace(/[\r\n;\]]/g, encodeURIComponent);
  return annotationsOf(runs, root)
    .map(({ level, file, line, message }) => {
      const list = properties({ type: level, sourcepath: file, linenumber: line }, encode);
      return `##vso[task.logissue ${list.join(';')}]${encode(message)}\n`;
    })
    .join('');
}
