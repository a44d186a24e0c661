// The parts of a dbt manifest that Troth reads. A project's own YAML files are read into the same shape.

import * as z from 'zod';
import type { Table } from '../../contract/model.ts';
import { TrothError } from '../../support/errors.ts';

function manifestSchema() {
  const text = z.string().nullish();
  const names = z.array(z.string()).nullish();
  const mapping = z.record(z.string(), z.unknown()).nullish();
  const constraints = z
    .array(z.object({ type: z.string(), expression: text, columns: names, to: text, to_columns: names }))
    .nullish();
  const age = z.object({ count: z.number().nullish(), period: text }).nullish();
  const node = z.object({
    resource_type: z.string(),
    name: z.string(),
    alias: text,
    identifier: text,
    source_name: text,
    schema: text,
    description: text,
    tags: names,
    meta: mapping,
    group: text,
    version: z.unknown().optional(),
    latest_version: z.unknown().optional(),
    constraints,
    columns: z
      .record(z.string(), z.object({ name: z.string(), description: text, data_type: text, tags: names, constraints }))
      .nullish(),
    config: z
      .object({ severity: text, where: text, error_if: text, materialized: text, meta: mapping })
      .partial()
      .nullish(),
    loaded_at_field: text,
    freshness: z.object({ warn_after: age, error_after: age, filter: text }).nullish(),
    attached_node: text,
    column_name: text,
    depends_on: z.object({ nodes: names }).nullish(),
    test_metadata: z.object({ name: z.string(), kwargs: z.record(z.string(), z.unknown()) }).nullish(),
    // Of an exposure or a group.
    label: text,
    type: text,
    url: text,
    owner: z.object({ name: text, email: z.union([text, names]) }).nullish(),
  });
  const nodes = z.record(z.string(), node);
  return z.object({ nodes, sources: nodes.nullish(), exposures: nodes.nullish(), groups: nodes.nullish() });
}

export type DbtNode = z.infer<ReturnType<typeof manifestSchema>>['nodes'][string];

/** By unique id. */
export type DbtNodes = Map<string, DbtNode>;

export function readManifest(manifest: unknown, file: string): DbtNodes {
  const { data, error } = manifestSchema().safeParse(manifest);
  if (data) return new Map(Object.entries({ ...data.nodes, ...data.sources, ...data.exposures, ...data.groups }));
  const [issue] = error.issues;
  throw new TrothError('import-invalid', `This is not a dbt manifest (${issue?.path.join('.')}: ${issue?.message})`, {
    place: { file },
    hint: "Give the target/manifest.json that dbt parse writes, the project's folder, or one of its YAML files.",
  });
}

export const isRelation = ({ resource_type }: DbtNode): boolean => /^(model|seed|snapshot|source)$/.test(resource_type);

/** A table that is no model says what it is in a tag, so that it goes back where it came from. */
export function kindTagOf({ resource_type: kind, source_name: source }: DbtNode): string[] {
  return kind === 'model' ? [] : [kind === 'source' ? `dbt:source:${source}` : `dbt:${kind}`];
}

export function kindOf({ tags }: Table): { kind: string; source?: string | undefined } | undefined {
  const [, kind, source] =
    tags.map((tag) => /^dbt:(seed|snapshot|source(?=:))(?::(.+))?$/.exec(tag)).find(Boolean) ?? [];
  return kind === undefined ? undefined : { kind, source };
}

/** The name of each relation in a contract, by id. Older versions, and a source that has a model's name, get longer ones. */
export function tableNames(nodes: DbtNodes): Map<string, string> {
  const [names, taken] = [new Map<string, string>(), new Set<string>()];
  for (const [id, node] of nodes) {
    if (!isRelation(node)) continue;
    const isOlder = node.version != null && String(node.version) !== String(node.latest_version);
    const qualified = taken.has(node.name) ? id.split('.').slice(-2).join('_') : node.name;
    names.set(id, isOlder ? `${node.name}_v${node.version}` : qualified);
    taken.add(isOlder ? '' : qualified);
  }
  return names;
}
