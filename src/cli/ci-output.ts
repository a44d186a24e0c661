// Annotations and step summaries for CI systems.

import { appendFileSync } from 'node:fs';
import type { Run } from '../checks/run.ts';
import { renderAzureAnnotations, renderGithubAnnotations } from '../report/annotations.ts';
import { renderMarkdown } from '../report/markdown.ts';

// GitHub drops a step summary of over 1 MiB, and a character may take three bytes.
const longestSummary = 300_000;

/** Annotations and a step summary for the CI system that this runs in, if any. */
export function writeCiOutput(runs: Run[], stream: NodeJS.WritableStream): void {
  const { GITHUB_ACTIONS, GITHUB_WORKSPACE, GITHUB_STEP_SUMMARY, TF_BUILD, BUILD_SOURCESDIRECTORY } = process.env;
  if (GITHUB_ACTIONS === 'true') stream.write(renderGithubAnnotations(runs, GITHUB_WORKSPACE ?? '.'));
  if (TF_BUILD?.toLowerCase() === 'true') stream.write(renderAzureAnnotations(runs, BUILD_SOURCESDIRECTORY ?? '.'));
  if (!GITHUB_STEP_SUMMARY) return;
  const summary = renderMarkdown(runs);
  const shown =
    summary.length > longestSummary
      ? `${summary.slice(0, summary.lastIndexOf('\n', longestSummary))}\n\nThe rest is in the step's log.\n`
      : summary;
  appendFileSync(GITHUB_STEP_SUMMARY, `${shown}\n`);
}
