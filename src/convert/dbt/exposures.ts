// A dbt project's exposures, as the consumers of the tables that they are built from.

import { stated } from '../../contract/fields.ts';
import type { Consumer, Party } from '../../contract/model.ts';
import { isRecord } from '../../support/records.ts';
import { textOf } from '../import/source.ts';
import type { DbtNode, DbtNodes } from './manifest.ts';

export function partyOf(owner: unknown): Party | undefined {
  const isAddress = /^\S+@\S+$/.test(String(owner));
  const { name, email }: Record<string, unknown> = isRecord(owner) ? owner : { [isAddress ? 'email' : 'name']: owner };
  const party = stated({ team: textOf(name), email: textOf([email].flat()[0]) });
  return party.team || party.email ? party : undefined;
}

/** For each node above an exposure, the models between them on a shortest path. */
function pathsTo(exposure: DbtNode, nodes: DbtNodes): Map<string, string[]> {
  const paths = new Map((exposure.depends_on?.nodes ?? []).map((id): [string, string[]] => [id, []]));
  for (const [id, below] of paths) {
    const node = nodes.get(id);
    for (const above of node?.depends_on?.nodes ?? [])
      if (node && !paths.has(above)) paths.set(above, [node.name, ...below]);
  }
  return paths;
}

/** `tables` has the name of each of a contract's tables, by node id. */
export function consumersOf(nodes: DbtNodes, tables: Map<string, string>, isOnlyTable: boolean): Consumer[] {
  return [...nodes.values()]
    .filter(({ resource_type }) => resource_type === 'exposure')
    .flatMap((exposure): Consumer[] => {
      const paths = pathsTo(exposure, nodes);
      const reached = [...tables].filter(([id]) => paths.has(id));
      if (reached.length === 0) return [];
      const { label, name, type, url, owner } = exposure;
      return [
        {
          ...stated({ name: textOf(label) ?? name, type, url }),
          ...partyOf(owner),
          dependsOn: isOnlyTable ? [] : reached.map(([, table]) => `tables.${table}`),
          through: Object.fromEntries(reached.map(([id, table]) => [table, paths.get(id) ?? []])),
        },
      ];
    });
}
