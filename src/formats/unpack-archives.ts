// Replaces zip archives by the data in them.

import { posix } from 'node:path';
import { chooseDataFiles, isHousekeepingPath, noteHidden } from '../storage/choose-files.ts';
import type { DataFile, FoundFiles } from '../storage/data-file.ts';
import { compressionOf, type FileFormat, isArchive } from '../storage/file-formats.ts';
import { partitionOf } from '../storage/hive-partitions.ts';
import { ScratchWriter, type Workspace } from '../storage/scratch-writer.ts';
import { TrothError } from '../support/errors.ts';
import { unreadableAs } from './unreadable.ts';
import { withZipEntries } from './zip-archive.ts';

function unpack(
  archive: DataFile,
  format: FileFormat | undefined,
  notes: string[],
  workspace: Workspace,
): Promise<DataFile[]> {
  return withZipEntries(archive, async (entries) => {
    if (entries.some(({ name }) => /(^|\/)_delta_log\//.test(name))) {
      throw new TrothError('format-mismatch', `${archive.name} holds a Delta table`, { hint: 'Unpack it first.' });
    }
    const isHidden = ({ name }: { name: string }): boolean => isHousekeepingPath(name.replace(/^\.\//, ''));
    noteHidden(
      entries.filter(isHidden).map(({ name }) => `${archive.name}/${name}`),
      format,
      notes,
    );
    const candidates = entries
      .filter((entry) => !isHidden(entry))
      .map((entry) => ({ entry, name: `${archive.name}/${entry.name}` }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const files: DataFile[] = [];
    for (const { entry, name } of chooseDataFiles(candidates, format, notes)) {
      if (isArchive(name)) {
        throw new TrothError('limit-exceeded', `${name} is an archive inside an archive`, {
          hint: 'Unpack the outer one.',
        });
      }
      const compression = compressionOf(name);
      files.push({
        name,
        ...(await new ScratchWriter(workspace, archive.name).writeAll(entry.read())),
        ...(compression && { compression }),
        modifiedAt: archive.modifiedAt,
        partition: { ...archive.partition, ...partitionOf(posix.dirname(entry.name)) },
      });
    }
    if (files.length === 0) throw new TrothError('data-missing', `${archive.name} holds no data files`);
    return files;
  });
}

/** The found files, with each zip archive replaced by the data in it. */
export async function unpackArchives(
  { files, notes }: FoundFiles,
  isZip: (file: DataFile) => boolean,
  format: FileFormat | undefined,
  workspace: Workspace,
): Promise<DataFile[]> {
  const unpacked: DataFile[][] = [];
  for (const file of files) {
    unpacked.push(
      isZip(file)
        ? await unpack(file, format, notes, workspace).catch(unreadableAs('a zip archive', file.name))
        : [file],
    );
  }
  return unpacked.flat();
}
