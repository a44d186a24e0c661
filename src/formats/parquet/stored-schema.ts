// The tree of a Parquet file's columns, with the ids by which Iceberg and Delta know them.

import { statSync } from 'node:fs';
import { footerBytes } from './footer.ts';
import { type Struct, ThriftReader } from './thrift.ts';

export interface StoredField {
  name: string;
  id: number | undefined;
  kind: 'value' | 'struct' | 'list' | 'map';
  /** A struct's fields, a list's element, or a map's key and value. */
  children: StoredField[];
}

const rowCountField = 3;
const repeated = 2;

function kindOf(element: Struct): StoredField['kind'] {
  const [annotation, logical] = [element[6], element[10] as Struct | undefined];
  if (!element[5]) return 'value';
  if (annotation === 3 || logical?.[3]) return 'list';
  return annotation === 1 || annotation === 2 || logical?.[2] ? 'map' : 'struct';
}

/** Throws for a file with no plain footer. */
export function readStoredSchema(path: string): { columns: StoredField[]; rowCount: number } {
  const bytes = footerBytes({ path, size: statSync(path).size });
  const footer = new ThriftReader(bytes).struct(rowCountField);
  const elements = (footer[2] as Struct[]).values();
  const next = (parentKind: StoredField['kind']): StoredField => {
    const element = elements.next().value as Struct;
    const isWrapper = parentKind === 'list' || parentKind === 'map';
    const kind = parentKind === 'map' ? 'struct' : kindOf(element);
    const name = bytes.toString('utf8', ...(element[4] as [number, number]));
    let children = Array.from({ length: Number(element[5] ?? 0) }, () => next(kind));
    const [inner] = children;
    // Older writers leave out the group around a list's element, and the format tells their lists by these signs.
    const isElement = inner?.children.length !== 1 || inner.name === 'array' || inner.name === `${name}_tuple`;
    if (inner && (kind === 'map' || (kind === 'list' && !isElement))) children = inner.children;
    const field = { name, id: element[9] as number | undefined, kind, children };
    const isBareList = element[3] === repeated && !isWrapper && field.kind !== 'map';
    return isBareList ? { ...field, kind: 'list', children: [field] } : field;
  };
  // The root is marked as repeated by some writers.
  return { columns: next('map').children, rowCount: footer[rowCountField] as number };
}
