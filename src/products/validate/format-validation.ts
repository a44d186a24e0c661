// The output of a product's validation.

import { join, relative } from 'node:path';
import { counted } from '../../report/wording.ts';
import { formatPlace } from '../../support/errors.ts';
import { inFileOrder } from '../../support/problems.ts';
import { redact } from '../../support/secrets.ts';
import { type ManifestName, manifestNames } from '../manifest/product.ts';
import type { Finding, RuleGroup } from './findings.ts';
import { passes, type Validation } from './validation.ts';

function remarkOn(name: ManifestName, { manifests, product, unresolvedInputs }: Validation): string | undefined {
  const { inputs, output, serving, quality, compute } = manifests;
  if (name === 'inputs' && inputs) {
    return `${inputs.inputs.length} inputs${unresolvedInputs === undefined ? '' : `, ${unresolvedInputs} unresolved`}`;
  }
  if (name === 'output' && output) {
    const withRole = (role: string): number => output.schema.filter((column) => column.role === role).length;
    const roles = ['identity', 'measure', 'attribute', ...(withRole('event_key') > 0 ? ['event_key'] : [])];
    return [`${output.schema.length} columns`, ...roles.map((role) => `${withRole(role)} ${role}`)].join(', ');
  }
  if (name === 'serving' && serving) return `${serving.endpoints.length} endpoints`;
  if (name === 'quality' && quality) {
    const warns = quality.checks.filter((check) => check.severity === 'warn').length;
    return `${quality.checks.length} checks: ${quality.checks.length - warns} error, ${warns} warn`;
  }
  if (name !== 'compute' || !compute) return undefined;
  return `${product?.runtime ?? compute.runtime ?? 'sql'} runtime, ${compute.engine} engine, ${compute.schedule.type} schedule`;
}

function findingLine({ severity, code, message, hint, place }: Finding): string {
  const label = severity === 'warning' ? 'WARNING' : code.startsWith('XVAL') ? code : 'ERROR';
  return redact(
    `    ${label}: ${message}${hint ? `. ${hint}` : ''} (${formatPlace({ file: place.file, line: place.line ?? 1 })})`,
  );
}

const logicRemarks = { found: 'found', parsed: 'syntax valid', bound: 'syntax valid, columns and types bound' };

function fileLines(validation: Validation): string[] {
  const { folder, product, logic, findings, mode } = validation;
  const remarks = new Map(
    manifestNames.map((name) => {
      const remark = remarkOn(name, validation);
      return [`${name}.yaml`, remark ? `valid (${remark})` : 'valid'];
    }),
  );
  if (product && logic) remarks.set(product.entrypoint, logicRemarks[logic]);
  for (const { place } of findings.problems)
    if (![...remarks.keys()].some((file) => join(folder, file) === place.file))
      remarks.set(relative(folder, place.file), 'valid');
  return [...remarks].map(([file, remark]) => {
    const own = inFileOrder(findings.problems.filter(({ place }) => relative(folder, place.file) === join(file)));
    const hasFailed = own.some(({ severity }) => severity === 'error' || mode === 'strict');
    return [`  ${`${file}  `.padEnd(16)}${hasFailed ? 'FAIL' : `OK ${remark}`}`, ...own.map(findingLine)].join('\n');
  });
}

function groupLines(validation: Validation): string[] {
  const { findings, evolution = '', mode } = validation;
  const remarks: Record<RuleGroup, string> = {
    'Column roles': 'XVAL-012,013,014,023',
    'Reserved columns': 'XVAL-028,029,030',
    'Cross-references': 'all columns resolve',
    Classification: 'propagation valid',
    'Schema evolution': evolution,
    'Run plan': 'dry run succeeded',
    'Deploy readiness': 'connections, contract tests and clearance',
    Style: 'description and tags',
  };
  const applied = new Set<string>(findings.applied.values());
  return Object.entries(remarks).flatMap(([group, remark]) => {
    const faults = findings.problems.filter(
      (problem) => problem.group === group && (problem.severity === 'error' || mode === 'strict'),
    );
    const isUntried = group === 'Run plan' && !findings.applied.has('run-plan');
    if (!applied.has(group) || (isUntried && faults.length === 0)) return [];
    return `  ${group.padEnd(18)}${faults.length > 0 ? `FAIL ${counted(faults.length, 'problem')}` : `OK ${remark}`}`;
  });
}

function totals(validation: Validation): { files: number; rules: number; errors: number; warnings: number } {
  const { problems, applied } = validation.findings;
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  return {
    files: manifestNames.length + (validation.logic ? 1 : 0),
    rules: applied.size,
    errors,
    warnings: problems.length - errors,
  };
}

/** One line for each file, with its problems under it; one for each group of rules; and the result. */
export function formatValidation(validation: Validation): string {
  const { files, rules, errors, warnings } = totals(validation);
  const result = `  RESULT: ${passes(validation) ? 'PASS' : 'FAIL'} (${files} files, ${rules} rules checked, ${errors} errors, ${warnings} warnings)`;
  const blocks = [fileLines(validation), groupLines(validation), [result]].filter((lines) => lines.length > 0);
  return `${blocks.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}

/** With each one's folder above it, if there are several. */
export function formatValidations(validations: Validation[]): string {
  const titled = (validation: Validation): string =>
    `${validations.length > 1 ? `${validation.folder}\n` : ''}${formatValidation(validation)}`;
  return validations.map(titled).join('\n');
}

export function validationAsJson(validation: Validation): Record<string, unknown> {
  const { folder, mode, product, findings, evolution } = validation;
  const problems = inFileOrder(findings.problems).map(({ severity, code, message, hint, place }) => ({
    severity,
    code,
    message: redact(message),
    hint,
    ...place,
  }));
  return {
    folder,
    product: product?.name,
    version: product?.version,
    mode,
    valid: passes(validation),
    ...totals(validation),
    evolution,
    problems,
  };
}
