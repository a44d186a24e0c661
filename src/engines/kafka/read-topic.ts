// Reads a Kafka topic into local files.

import { ScopedSettings } from '../../config/scoped-settings.ts';
import { unreadableAs } from '../../formats/unreadable.ts';
import type { FileRequest, FileSet, StoreAccess } from '../../storage/data-file.ts';
import { TrothError } from '../../support/errors.ts';
import { messagesIn, retainedMessages, supersededIn } from './messages.ts';
import { avroSink, jsonSink, type Sink } from './sinks.ts';
import { type OffsetRange, Topic } from './topic.ts';

/** By partition number. Offsets are text, since they can pass 2^53. */
export type Offsets = Record<string, string>;

/** `options.host` names the brokers, and `format` is `json` (the default) or `avro`. */
export interface TopicRequest extends StoreAccess, Pick<FileRequest, 'format' | 'scratch'> {
  topic: string;
  /** An earlier read's `nextOffsets`. With it, finding no new message is no error and gives no files. */
  startOffsets?: Offsets | undefined;
}

export interface TopicFiles extends FileSet {
  nextOffsets: Offsets;
}

interface Tally {
  format: string;
  /** How many more messages may be read. */
  allowance: number;
  messages: number;
  tombstones: number;
  superseded: number;
  expired: bigint;
  newest: bigint;
}

/** A load must account for every message. A test reads what is retained, and of a compacted topic each key's last. */
type Reading = 'every' | 'retained' | 'latest';

/** Gives the offset at which it stopped. */
async function readPartition(
  topic: Topic,
  range: OffsetRange,
  sink: Sink,
  tally: Tally,
  reading: Reading,
): Promise<bigint> {
  const source = `${topic.location}/partition-${range.partition}`;
  const isSuperseded = reading === 'latest' ? await supersededIn(topic, range) : undefined;
  const onExpired = (offsets: bigint): void => {
    tally.expired += offsets;
  };
  for await (const messages of reading === 'every'
    ? messagesIn(topic, range)
    : retainedMessages(topic, range, onExpired)) {
    for (const message of messages) {
      const { offset, value, timestamp } = message;
      if (tally.messages >= tally.allowance) return offset;
      if (timestamp > tally.newest) tally.newest = timestamp;
      if (value === null) {
        tally.tombstones++;
        continue;
      }
      if (isSuperseded?.(message)) {
        tally.superseded++;
        continue;
      }
      try {
        const waiting = sink.add(source, value);
        if (waiting) await waiting;
      } catch (error) {
        unreadableAs(tally.format, `The message at offset ${offset} of ${source}`)(error);
      }
      tally.messages++;
    }
  }
  return range.end;
}

function resumeFrom(topic: Topic, range: OffsetRange, offsets: Offsets | undefined): OffsetRange {
  const stored = offsets?.[range.partition];
  if (stored === undefined) return range;
  const start = BigInt(stored);
  if (start >= range.start && start <= range.end) return { ...range, start };
  const holds = `Partition ${range.partition} of ${topic.location} holds offsets ${range.start} up to ${range.end}`;
  throw new TrothError('kafka-offset-lost', `${holds}, so the last read cannot be continued at ${start}`);
}

function describeCoverage(
  ranges: OffsetRange[],
  stops: bigint[],
  { messages, tombstones, superseded, expired }: Tally,
): string[] {
  const covered = ranges.map(({ partition, start }, index) => {
    const stop = stops[index] ?? start;
    return `partition ${partition} ${stop > start ? `offsets ${start} to ${stop - 1n}` : 'nothing'}`;
  });
  const unread = ranges.reduce((sum, { end }, index) => sum + end - (stops[index] ?? end), 0n);
  return [
    `Read ${messages} messages: ${covered.join(', ')}`,
    ...(tombstones > 0 ? [`Left out ${tombstones} tombstones, which have no value`] : []),
    ...(superseded > 0 ? [`Left out ${superseded} values of the compacted topic that a later message replaces`] : []),
    ...(expired > 0n ? [`${expired} offsets expired during the read, and were not checked`] : []),
    ...(unread > 0n ? [`Stopped at DATACONTRACT_KAFKA_MAX_MESSAGES with ${unread} offsets unread`] : []),
  ];
}

/** A topic's committed messages, up to the end offsets that it has when the read starts. */
export async function readTopic(request: TopicRequest): Promise<TopicFiles> {
  const format = request.format?.toLowerCase() ?? 'json';
  if (format !== 'json' && format !== 'avro') {
    throw new TrothError('format-unknown', `Kafka messages in the format "${request.format}" cannot be read`, {
      hint: 'Use json or avro.',
    });
  }
  const sink = format === 'json' ? jsonSink(request) : avroSink(request);
  const own = new ScopedSettings('KAFKA', request);
  const allowance = own.number('MAX_MESSAGES') ?? Number.POSITIVE_INFINITY;
  const tally: Tally = {
    format: format === 'json' ? 'JSON' : 'Avro',
    allowance,
    messages: 0,
    tombstones: 0,
    superseded: 0,
    expired: 0n,
    newest: 0n,
  };
  const topic = await Topic.open(request.topic, request);
  try {
    const ranges = (await topic.ranges()).map((range) => resumeFrom(topic, range, request.startOffsets));
    const stops: bigint[] = [];
    const reading = request.startOffsets
      ? 'every'
      : (own.flag('COMPACTED') ?? (await topic.isCompacted()))
        ? 'latest'
        : 'retained';
    for (const range of ranges) stops.push(await readPartition(topic, range, sink, tally, reading));
    if (tally.messages === 0 && !request.startOffsets)
      throw new TrothError('data-missing', `${topic.location} holds no messages`);
    return {
      location: topic.location,
      format: format === 'json' ? 'json' : 'parquet',
      files: (await sink.finish()).map((file) => ({ ...file, modifiedAt: new Date(Number(tally.newest)) })),
      notes: describeCoverage(ranges, stops, tally),
      nextOffsets: Object.fromEntries(ranges.map(({ partition }, index) => [partition, String(stops[index])])),
    };
  } finally {
    await topic.close();
  }
}
