// Reads a partition's committed messages.

import { setTimeout as sleep } from 'node:timers/promises';
import type { RecordsBatch } from '@platformatic/kafka';
import { TrothError } from '../../support/errors.ts';
import type { OffsetRange, Topic } from './topic.ts';

export interface Message {
  offset: bigint;
  /** Null for a tombstone. */
  value: Buffer | null;
  /** Of the newest message in its batch. */
  timestamp: bigint;
}

const [transactionalFlag, controlFlag] = [0x10, 0x20];
const commitMarker = 1;
const mostEmptyFetches = 10;

/** It never ends: the caller knows where to stop, and a partition that stops sooner is an error. */
async function* batchesFrom(topic: Topic, partition: number, start: bigint): AsyncGenerator<RecordsBatch, never> {
  let offset = start;
  for (let emptyFetches = 0; emptyFetches < mostEmptyFetches; ) {
    const batches = await topic.fetch(partition, offset);
    for (const batch of batches) {
      offset = batch.firstOffset + BigInt(batch.lastOffsetDelta) + 1n;
      yield batch;
    }
    emptyFetches = batches.length > 0 ? 0 : emptyFetches + 1;
    // A broker that throttles us answers with nothing.
    await sleep(emptyFetches * 200);
  }
  throw new TrothError('kafka-failed', `Partition ${partition} of ${topic.location} gave nothing at offset ${offset}`);
}

/** Tells whether a batch's transaction was committed, by reading ahead to its marker. Ask in offset order. */
function transactionOutcomes(topic: Topic, partition: number): (batch: RecordsBatch) => Promise<boolean> {
  const markers = new Map<bigint, { offset: bigint; isCommit: boolean }[]>();
  let ahead: ReturnType<typeof batchesFrom> | undefined;
  return async ({ producerId, firstOffset }) => {
    ahead ??= batchesFrom(topic, partition, firstOffset);
    for (;;) {
      const own = markers.get(producerId) ?? [];
      while (own[0] && own[0].offset < firstOffset) own.shift();
      if (own[0]) return own[0].isCommit;
      const { value: batch } = await ahead.next();
      const key = batch.attributes & controlFlag ? batch.records[0]?.key : undefined;
      if (!key) continue;
      if (!markers.has(batch.producerId)) markers.set(batch.producerId, []);
      markers.get(batch.producerId)?.push({ offset: batch.firstOffset, isCommit: key.readInt16BE(2) === commitMarker });
    }
  };
}

/** The committed messages in a range, a batch at a time. */
export async function* messagesIn(topic: Topic, { partition, start, end }: OffsetRange): AsyncGenerator<Message[]> {
  if (start >= end) return;
  const wasCommitted = transactionOutcomes(topic, partition);
  for await (const batch of batchesFrom(topic, partition, start)) {
    const { attributes, firstOffset, maxTimestamp: timestamp } = batch;
    const isData = firstOffset < end && !(attributes & controlFlag) && batch.records.length > 0;
    if (isData && (!(attributes & transactionalFlag) || (await wasCommitted(batch)))) {
      yield batch.records
        .map(({ offsetDelta, value }) => ({ offset: firstOffset + BigInt(offsetDelta), value, timestamp }))
        .filter(({ offset }) => offset >= start && offset < end);
    }
    if (firstOffset + BigInt(batch.lastOffsetDelta) + 1n >= end) return;
  }
}
