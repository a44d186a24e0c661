// What a person can do to an incident. Each act goes on its timeline and in the audit log.

import type { IncidentDetail } from '../../notify/incident-view.ts';
import type { Db } from '../../store/open-store.ts';
import { TrothError } from '../../support/errors.ts';
import { recordAudit } from '../access/audit.ts';
import type { IncidentAction } from '../registry.ts';
import { clearChecks, type Incident, incidentKey, summarise } from './incident.ts';
import { changeIncident } from './incident-store.ts';
import { getIncident, openIncidents } from './queries.ts';

export const longestNote = 2000;
const longestMuteMs = 366 * 86_400_000;

const invalid = (message: string): TrothError => new TrothError('request-invalid', message);

/** Gives what the act was in words, or nothing if it changed nothing. */
function apply(incident: Incident, act: IncidentAction, actor: string, now: number): string | undefined {
  const note = act.note?.trim() ?? '';
  if (note.length > longestNote) throw invalid(`A note may have at most ${longestNote} characters`);
  const happened = (kind: 'acknowledged' | 'assigned' | 'muted' | 'unmuted', what: string): string => {
    const text = [what, note].filter(Boolean).join('. ');
    incident.events.push({ at: now, actor, kind, text });
    return text;
  };
  switch (act.action) {
    case 'acknowledge':
      if (incident.acknowledged_by === actor && !note) return undefined;
      incident.acknowledged_at = now;
      incident.acknowledged_by = actor;
      return happened('acknowledged', '');
    case 'assign': {
      const assignee = act.assignee?.trim() || null;
      if (assignee === incident.assignee && !note) return undefined;
      incident.assignee = assignee;
      return happened('assigned', `To ${assignee ?? 'nobody'}`);
    }
    case 'mute': {
      const until = act.until === null ? null : Date.parse(act.until);
      if (until !== null && !(until > now && until <= now + longestMuteMs)) {
        throw invalid('A mute must end in the future, and within a year');
      }
      if (until === incident.muted_until && !note) return undefined;
      incident.muted_until = until;
      if (incident.alert_due_at !== null) incident.alert_due_at = now;
      return until === null ? happened('unmuted', '') : happened('muted', `Until ${new Date(until).toISOString()}`);
    }
    case 'resolve':
      if (!note) throw invalid('Resolving an incident needs a note that says why');
      clearChecks(incident.checks);
      summarise(incident, 'manual', { at: now, actor, text: note });
      return note;
  }
}

export interface Person {
  /** As the audit log names them. */
  actor: string;
  /** As the timeline does, if that differs. */
  name?: string;
}

export async function actOnIncident(
  db: Db,
  id: number,
  act: IncidentAction,
  { actor, name = actor }: Person,
  now = Date.now(),
): Promise<IncidentDetail> {
  await changeIncident(db, id, async (incident, locked) => {
    const key = incidentKey(id);
    if (incident.resolved_at !== null) throw new TrothError('incident-resolved', `${key} is already resolved`);
    const text = apply(incident, act, name, now);
    if (text === undefined) return;
    const subject = `${key} (${incident.contract_name})${text && `: ${text}`}`;
    await recordAudit(locked, { actor, action: `incident.${act.action}`, subject });
  });
  return getIncident(db, id);
}

/** For a product, or one major of it, that will run no more. */
export async function closeIncidents(
  db: Db,
  { contract, major }: { contract: string; major?: number | undefined },
  { actor, note }: { actor: string; note: string },
): Promise<void> {
  for (const open of await openIncidents(db, { contract })) {
    if (major === undefined || open.major === major)
      await actOnIncident(db, open.id, { action: 'resolve', note }, { actor });
  }
}
