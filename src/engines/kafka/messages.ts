// Reads a partition's committed messages.

import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import type { RecordsBatch } from '@platformatic/kafka';
import { describeError, TrothError } from '../../support/errors.ts';
import type { OffsetRange, Topic } from './topic.ts';

export interface Message {
  offset: bigint;
  key: Buffer | null;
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
        .map(({ offsetDelta, key, value }) => ({ offset: firstOffset + BigInt(offsetDelta), key, value, timestamp }))
        .filter(({ offset }) => offset >= start && offset < end);
    }
    if (firstOffset + BigInt(batch.lastOffsetDelta) + 1n >= end) return;
  }
}

/** The same, going on after messages that retention removes meanwhile. `onExpired` hears how many offsets they took. */
export async function* retainedMessages(
  topic: Topic,
  range: OffsetRange,
  onExpired: (offsets: bigint) => void,
): AsyncGenerator<Message[]> {
  for (let { start } = range; ; ) {
    try {
      for await (const messages of messagesIn(topic, { ...range, start })) {
        yield messages;
        start = (messages.at(-1)?.offset ?? start - 1n) + 1n;
      }
      return;
    } catch (error) {
      const oldest = /OFFSET_OUT_OF_RANGE/.test(describeError(error))
        ? (await topic.ranges())[range.partition]?.start
        : undefined;
      if (oldest === undefined || oldest <= start) throw error;
      onExpired(oldest < range.end ? oldest - start : range.end - start);
      start = oldest;
    }
  }
}

/** Tells whether a later message in the range has the same key. It reads the range once to find out. */
export async function supersededIn(topic: Topic, range: OffsetRange): Promise<(message: Message) => boolean> {
  // One map holds at most 2^24 keys.
  const shards = Array.from({ length: 256 }, () => new Map<string, bigint>());
  const shardOf = (key: Buffer): Map<string, bigint> | undefined => shards[crc32(key) & 255];
  for await (const messages of retainedMessages(topic, range, () => {}))
    for (const { key, offset } of messages) if (key) shardOf(key)?.set(key.toString('latin1'), offset);
  return ({ key, offset }) => !!key && (shardOf(key)?.get(key.toString('latin1')) ?? offset) > offset;
}
