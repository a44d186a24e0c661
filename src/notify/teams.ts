// Microsoft Teams, through a Workflows webhook, which takes Adaptive Cards.

import { type Alert, alertText, type Notifier } from './alert.ts';
import { postJson } from './post-json.ts';

/** Teams refuses a message of more than 28 KB, and adds to what it is sent. */
const mostBytes = 20_000;
const colours = { breach: 'attention', error: 'attention', warning: 'warning', missed: 'warning', recovery: 'good' };

/** A TextRun is shown as it is, where a TextBlock is read as Markdown. Both fill in `{{DATE(…)}}`, so that is broken up. */
function paragraph(text: string, style: object = {}): object {
  return { type: 'RichTextBlock', inlines: [{ type: 'TextRun', text: text.replaceAll('{{', '{ {'), ...style }] };
}

function messageOf(alert: Alert): string {
  const { subject, facts, problems } = alertText(alert);
  const body = [paragraph(subject, { weight: 'bolder', size: 'medium', color: colours[alert.kind] })];
  let bytes = 0;
  for (const line of [...facts, ...problems]) {
    const block = paragraph(line);
    bytes += Buffer.byteLength(JSON.stringify(block));
    body.push(bytes <= mostBytes ? block : paragraph('and more'));
    if (bytes > mostBytes) break;
  }
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.4',
    body,
    ...(alert.url && { actions: [{ type: 'Action.OpenUrl', title: 'Open in Troth', url: alert.url }] }),
  };
  const card = { contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content };
  return JSON.stringify({ type: 'message', attachments: [card] });
}

/** Posts to the URL of a Teams workflow that starts "When a Teams webhook request is received". */
export function teamsNotifier(webhookUrl: string): Notifier {
  return {
    channel: 'Teams',
    async notify(alert) {
      await postJson(webhookUrl, messageOf(alert));
    },
  };
}
