// States and results, in words and colours.

import type { FC } from 'hono/jsx';
import type { ContractHealth } from '../../../registry/health.ts';
import { formatInstant } from '../format.ts';
import { runPage } from '../links.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'late' | 'idle';

const tones: Record<string, Tone> = {
  compliant: 'good',
  passed: 'good',
  breach: 'bad',
  failed: 'bad',
  error: 'warn',
  warning: 'warn',
  overdue: 'late',
  healthy: 'good',
  published: 'good',
  deployed: 'good',
  failing: 'bad',
  retired: 'bad',
  blocked: 'warn',
  deprecated: 'warn',
  stale: 'late',
  missing: 'warn',
  cached: 'late',
  rolled_back: 'late',
};

export const toneOf = (status: string): Tone => tones[status.toLowerCase()] ?? 'idle';

/** The state of a contract, a product, a run or a check, in words as well as colour. */
export const Status: FC<{ of: string; tone?: Tone }> = ({ of, tone = toneOf(of) }) => (
  <span class={`status ${tone}`}>{of.charAt(0).toUpperCase() + of.slice(1).toLowerCase()}</span>
);

/** Oldest on the left. The bars stay out of the tab order: the contract's page lists the same runs. */
export const RunStrip: FC<{ runs: ContractHealth['recent'] }> = ({ runs }) => (
  <span class="strip">
    {runs.toReversed().map(({ id, overall_status, validated_at }) => {
      const label = `${overall_status.toLowerCase()}, ${formatInstant(validated_at)}`;
      return (
        <a class={toneOf(overall_status)} href={runPage(id)} title={label} tabindex={-1}>
          <span class="unseen">{label}</span>
        </a>
      );
    })}
  </span>
);
