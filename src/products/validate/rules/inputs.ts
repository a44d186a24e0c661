// The rules on inputs from other products.

import validRange from 'semver/ranges/valid.js';
import { didYouMean } from '../../../support/suggest.ts';
import type { Upstreams } from '../../logic/template.ts';
import { formatType, typeOf } from '../../manifest/column-type.ts';
import { outranks } from '../../manifest/fields.ts';
import { tableName } from '../../manifest/inputs-schema.ts';
import { columnNamed, columnsOf, inputPlace, type Product, placeOf, productInputs } from '../../manifest/product.ts';
import { type Findings, repeatsIn } from '../findings.ts';
import type { Workspace } from '../workspace.ts';
import { requireColumn } from './references.ts';

/** Resolves the product's inputs and applies the rules that compare it with them. */
export async function checkInputs(product: Product, workspace: Workspace, findings: Findings): Promise<Upstreams> {
  const upstreams = await resolveInputs(product, workspace, findings);
  await checkLineage(product, upstreams, workspace, findings);
  checkEventKeys(product, upstreams, findings);
  checkSemanticContracts(product, upstreams, findings);
  const rule = findings.rule('Cross-references', 'referential-target');
  for (const [index, check] of product.manifests.quality.checks.entries()) {
    if (check.type !== 'referential') continue;
    const { reference_product: name, reference_column } = check.config;
    const at = (key: string) => placeOf(product, 'quality', 'checks', index, 'config', key);
    const target = name === product.name ? product : (upstreams.get(name) ?? (await workspace.find(name)));
    if (!target) rule.error(at('reference_product'), workspace.explainAbsence(name, 'latest'));
    else requireColumn(target, rule, at('reference_column'), `check "${check.name}"`, reference_column, name);
  }
  return upstreams;
}

async function resolveInputs(product: Product, workspace: Workspace, findings: Findings): Promise<Upstreams> {
  const rule = findings.rule('Cross-references', 'inputs-resolve');
  const { inputs } = product.manifests.inputs;
  for (const index of repeatsIn(inputs.map(({ id }) => tableName(id)))) {
    rule.error(placeOf(product, 'inputs', 'inputs', index, 'id'), `input "${inputs[index]?.id}" is declared twice`);
  }
  const upstreams = new Map<string, Product>();
  for (const input of productInputs(product)) {
    if (input.version !== 'latest' && !validRange(input.version)) {
      const hint = 'Write latest, or a range such as ^1.2.0.';
      rule.error(inputPlace(product, input, 'version'), `"${input.version}" is not a version range`, hint);
      continue;
    }
    const upstream = await workspace.find(input.id, input.version);
    if (upstream) upstreams.set(input.id, upstream);
    else {
      const hint = didYouMean(
        input.id,
        workspace.names.filter((name) => name !== input.id),
      );
      const reason = workspace.explainAbsence(input.id, input.version);
      rule.error(inputPlace(product, input, 'id'), `input "${input.id}" is unresolved: ${reason}`, hint);
    }
  }
  return upstreams;
}

/** Walks everything upstream, for cycles and for the highest classification. */
async function checkLineage(
  product: Product,
  upstreams: Upstreams,
  workspace: Workspace,
  findings: Findings,
): Promise<void> {
  const cycles = findings.rule('Cross-references', 'input-cycle');
  const highWater = findings.rule('Classification', 'input-classification');
  const own = product.manifests.product.metadata.classification;
  const visited = new Set<Product>();
  for (const input of productInputs(product)) {
    const first = upstreams.get(input.id);
    const trails = first ? [{ upstream: first, names: [product.name, first.name] }] : [];
    for (const { upstream, names } of trails) {
      if (upstream.name === product.name) {
        cycles.error(inputPlace(product, input), `the inputs form a cycle: ${names.join(' -> ')}`);
        continue;
      }
      if (visited.size === visited.add(upstream).size) continue;
      const level = upstream.manifests.product.metadata.classification;
      if (outranks(level, own)) {
        const place = placeOf(product, 'product', 'metadata', 'classification');
        highWater.error(
          place,
          `the product is ${own}, but it reads ${upstream.name}, which is ${level}`,
          `Raise it to ${level}.`,
        );
      }
      for (const { id, version } of productInputs(upstream)) {
        const next = id === product.name ? product : await workspace.find(id, version);
        if (next) trails.push({ upstream: next, names: [...names, id] });
      }
    }
  }
}

function checkEventKeys(product: Product, upstreams: Upstreams, findings: Findings): void {
  const rule = findings.rule('Column roles', 'XVAL-014');
  for (const [index, column] of columnsOf(product).entries()) {
    const place = placeOf(product, 'output', 'schema', index, 'references');
    if (column.role !== 'event_key') {
      if (column.references) rule.error(place, `"${column.name}" has references, so it needs role: event_key`);
      continue;
    }
    const [inputId, name = column.name] = column.references?.split('.') ?? [];
    const identities = [...upstreams]
      .flatMap(([id, upstream]) => (inputId === undefined || id === inputId ? (columnNamed(upstream, name) ?? []) : []))
      .filter((candidate) => candidate.role === 'identity');
    if (identities.length === 0) {
      const message = `event_key "${column.name}" points to "${column.references ?? name}", which is no input's identity`;
      rule.error(place, message, 'Name its target with references: INPUT.COLUMN.');
    } else if (!identities.some((identity) => formatType(typeOf(identity)) === formatType(typeOf(column)))) {
      rule.error(
        place,
        `event_key "${column.name}" is ${column.type}, but its upstream identity is ${identities[0]?.type}`,
      );
    }
  }
}

function checkSemanticContracts(product: Product, upstreams: Upstreams, findings: Findings): void {
  const intentRule = findings.rule('Cross-references', 'XVAL-019');
  const tierRule = findings.rule('Cross-references', 'XVAL-020');
  for (const input of productInputs(product)) {
    const declared = upstreams.get(input.id)?.manifests.output.semantic_intents;
    if (!declared || !input.semantic_contract) continue;
    const intents = declared.map(({ name }) => name);
    const tiers = declared.flatMap(({ name, tiers }) => Object.keys(tiers).map((tier) => `${name}.${tier}`));
    for (const [key, rule, noun, known] of [
      ['intents', intentRule, 'intent', intents],
      ['tier_refs', tierRule, 'tier', tiers],
    ] as const) {
      for (const [index, name] of input.semantic_contract[key].entries()) {
        if (known.includes(name)) continue;
        const place = inputPlace(product, input, 'semantic_contract', key, index);
        const hint = didYouMean(name, known) ?? `It declares ${known.join(', ') || 'none'}.`;
        rule.error(place, `${input.id} declares no ${noun} "${name}"`, hint);
      }
    }
  }
}
