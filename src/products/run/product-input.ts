// Opens a product input for a run, or applies its fallback.

import { TrothError } from '../../support/errors.ts';
import type { Scratch } from '../../support/scratch.ts';
import type { ProductContext } from '../context.ts';
import { inputDigest, lastKeyRead, partitionsWanted } from '../freshness/input-changes.ts';
import { contentsOf } from '../freshness/provenance.ts';
import { emptyTable } from '../logic/cast.ts';
import type { Relation } from '../logic/sandbox.ts';
import type { ProductInput } from '../manifest/inputs-schema.ts';
import { columnsOf, type Product, waitingOf } from '../manifest/product.ts';
import { type InputRead, openTable, partitionKeys, readSnapshot } from '../product-table.ts';
import type { Step } from './step.ts';

export interface OpenInput {
  relation: Relation;
  read: InputRead;
}

/** An input is not there, and its fallback is `skip`. */
export class SkippedRun extends Error {}

/** `upstreamFault` says why the upstream's step in the same plan published nothing. */
export async function openProductInput(
  context: ProductContext,
  { product, period }: Step,
  input: ProductInput,
  upstream: Product,
  scratch: Scratch,
  upstreamFault?: string,
): Promise<OpenInput> {
  const table = await openTable(context, upstream);
  const snapshot = await table.latest();
  const published = snapshot ? partitionKeys(snapshot) : [];
  const [dependency, contents] = [{ product, input, upstream }, contentsOf(snapshot)];
  const wanted = partitionsWanted(dependency, period);
  const through = lastKeyRead(dependency, period, contents);
  const digest = inputDigest(dependency, period, contents, through);
  const identity = { id: input.id, productVersion: upstream.version, digest, ...(through && { through }) };
  const open = async (partitions: string[] | undefined, standIn?: 'cached'): Promise<OpenInput> => {
    if (!snapshot) {
      return {
        relation: { query: emptyTable(columnsOf(upstream)), files: [] },
        read: { ...identity, standIn: 'empty' },
      };
    }
    const chosen = partitions && new Set(partitions);
    const relation = await readSnapshot(upstream, table, snapshot, scratch, chosen && ((key) => chosen.has(key)));
    return {
      relation,
      read: {
        ...identity,
        tableVersion: snapshot.version,
        ...(partitions && { partitions }),
        ...(standIn && { standIn }),
      },
    };
  };

  const missing = wanted?.filter((key) => !published.includes(key)) ?? [];
  const absence = !snapshot
    ? 'has not published yet'
    : missing.length > 0 && `has not published ${describeKeys(missing)}`;
  const fault = upstreamFault ?? absence;
  if (!fault) return open(wanted);

  const { fallback } = waitingOf(product, input);
  const present = wanted?.filter((key) => published.includes(key));
  const earlier = published.filter((key) => key < (wanted?.[0] ?? '')).slice(-(wanted?.length ?? 0));
  const cached = present?.length === 0 ? earlier : present;
  if (fallback === 'use_cached' && snapshot && cached?.length !== 0) {
    context.log(`${input.id} ${fault}; using ${cached ? describeKeys(cached) : 'its last version'}`);
    return open(cached, 'cached');
  }
  if (input.optional) {
    context.log(`The optional input ${input.id} ${fault}`);
    return open(present);
  }
  if (fallback === 'skip') throw new SkippedRun(`${input.id} ${fault}`);
  throw new TrothError('input-unavailable', `The input ${input.id} ${fault}`, {
    hint: upstreamFault ? undefined : 'Run it first, or add --upstream.',
  });
}

function describeKeys(keys: string[]): string {
  return keys.length > 3 ? `${keys.length} partitions from ${keys[0]} to ${keys.at(-1)}` : keys.join(', ');
}
