// Chooses a report's format, and renders it.

import { extname } from 'node:path';
import type { Run } from '../checks/run.ts';
import { TrothError } from '../support/errors.ts';
import { renderJson } from './json.ts';
import { renderJunit } from './junit.ts';
import { renderMarkdown } from './markdown.ts';

export const reportFormats = ['json', 'junit', 'markdown', 'html'] as const;
/** The formats that `renderReport` writes. */
export type ReportFormat = (typeof reportFormats)[number];

const formatsByExtension: Record<string, ReportFormat> = {
  '.json': 'json',
  '.xml': 'junit',
  '.md': 'markdown',
  '.html': 'html',
  '.htm': 'html',
};

/** The format asked for, or else the one that the file's extension names. */
export function reportFormatFor(path: string, asked?: ReportFormat): ReportFormat {
  if (['text', ...reportFormats].includes(path)) {
    throw new TrothError('usage', `--output takes a file's path, not "${path}"`, {
      hint: 'To print a report, use --json or --output-format; to save one, use --output report.json',
    });
  }
  const format = asked ?? formatsByExtension[extname(path).toLowerCase()];
  if (format) return format;
  throw new TrothError('usage', `The name ${path} does not say what to write`, {
    hint: 'End it in .json, .xml, .md or .html, or add --output-format',
  });
}

/** Writes runs as the text of a report file. */
export async function renderReport(runs: readonly Run[], format: ReportFormat): Promise<string> {
  if (format === 'html') return (await import('./html.ts')).renderHtml(runs);
  return { json: renderJson, junit: renderJunit, markdown: renderMarkdown }[format](runs);
}
