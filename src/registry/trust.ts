// How far a published contract is trusted on this machine.

import type { Settings } from '../config/settings.ts';
import type { Contract } from '../contract/model.ts';
import type { ContractDetail } from './registry.ts';
import { readStored } from './versions.ts';

/**
 * A published contract, read for a run on this machine. Whoever may publish could otherwise have this machine's
 * variables and credentials sent to any host, so it is the user's own only if `TROTH_TRUSTED_CONTRACTS` lists it.
 */
export function readPublished(name: string, published: ContractDetail, settings: Settings): Contract {
  const contract = readStored(published);
  const listed = settings.get('TROTH_TRUSTED_CONTRACTS')?.split(',') ?? [];
  if (listed.some((entry) => ['*', name].includes(entry.trim()))) return contract;

  const { origin, servers } = contract;
  const [variable] = /\$\{(?!model\})\w+/.exec(JSON.stringify(servers)) ?? [];
  const warning = `${variable}} is not expanded in a contract from a registry. If you trust those who publish it, add ${name} to TROTH_TRUSTED_CONTRACTS.`;
  const warnings = variable ? [...origin.warnings, warning] : origin.warnings;
  return { ...contract, origin: { ...origin, fetched: true, warnings } };
}
