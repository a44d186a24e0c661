// Alerts to Slack.

import { shorten } from '../report/wording.ts';
import { type Alert, alertText, type Notifier } from './alert.ts';
import { postJson } from './post-json.ts';

// Slack refuses a whole message that has a longer block.
const longestHeader = 150;
const longestSection = 3000;

/** Slack reads `<!channel>` and `<url|label>` in a message's fallback text. */
function escapeText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function messageOf(alert: Alert): Record<string, unknown> {
  const { subject, facts, problems } = alertText(alert);
  const plain = (text: string, length: number): object => ({
    type: 'plain_text',
    text: shorten(text, length),
    emoji: false,
  });
  const sections = [facts, problems].filter((lines) => lines.length > 0);
  const link = alert.url && {
    type: 'mrkdwn',
    text: `<${escapeText(alert.url)}|${alert.incident ? `Open ${alert.incident.key}` : 'Open the results'}>`,
  };
  return {
    text: escapeText(subject),
    blocks: [
      { type: 'header', text: plain(subject, longestHeader) },
      ...sections.map((lines) => ({ type: 'section', text: plain(lines.join('\n'), longestSection) })),
      ...(link ? [{ type: 'section', text: link }] : []),
    ],
  };
}

/** Posts to a Slack incoming webhook. */
export function slackNotifier(webhookUrl: string): Notifier {
  return {
    channel: 'Slack',
    async notify(alert) {
      await postJson(webhookUrl, JSON.stringify(messageOf(alert)));
    },
  };
}
