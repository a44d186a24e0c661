// Draws the status badge.

import type { ContractState } from '../registry/health.ts';

const colours: Record<ContractState, string> = {
  compliant: '#15803d',
  breach: '#c62828',
  error: '#b45309',
  overdue: '#7c3aed',
  untested: '#64748b',
};
const labelWidth = 88;

/** It holds no text of a user's. */
export function badgeSvg(state: ContractState): string {
  const width = Math.round(state.length * 6.4) + 14;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${labelWidth + width}" height="20" role="img" aria-label="data contract: ${state}">
<rect width="${labelWidth + width}" height="20" rx="3" fill="${colours[state]}"/>
<path d="M3 0H${labelWidth}V20H3a3 3 0 0 1-3-3V3a3 3 0 0 1 3-3" fill="#3f4652"/>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
<text x="${labelWidth / 2}" y="14">data contract</text><text x="${labelWidth + width / 2}" y="14">${state}</text></g></svg>`;
}
