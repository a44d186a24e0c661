// Alerts by email.

import { TrothError } from '../support/errors.ts';
import { rememberSecret } from '../support/secrets.ts';
import { alertText, type Notifier } from './alert.ts';

export interface MailServer {
  host: string;
  port: number;
  /** TLS from the first byte, in place of STARTTLS. The default on port 465. */
  secure?: boolean | undefined;
  user?: string | undefined;
  password?: string | undefined;
}

/** The mail server and the addresses for `emailNotifier`. */
export interface EmailTarget extends MailServer {
  /** Defaults to `user` when that is an address, and then to the contract's owner. */
  from?: string | undefined;
  /** Besides the contract's owner and consumers. */
  recipients?: string[] | undefined;
}

const timeoutMs = 10_000;

/** `smtp://user:password@host:587` or `smtps://…`. */
export function parseSmtpUrl(text: string): MailServer {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^smtps?:$/.test(url.protocol)) {
    throw new TrothError('setting-invalid', 'TROTH_SMTP_URL must start with smtp:// or smtps://');
  }
  const secure = url.protocol === 'smtps:';
  return {
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (secure ? 465 : 587),
    secure: secure || undefined,
    user: decodeURIComponent(url.username) || undefined,
    password: decodeURIComponent(url.password) || undefined,
  };
}

/** One plain-text mail to the owner, the consumers and `recipients`. */
export function emailNotifier({ host, port, secure, user, password, from, recipients = [] }: EmailTarget): Notifier {
  rememberSecret(password);
  // A server may quote the login that it refuses, which AUTH LOGIN and AUTH PLAIN send in base64.
  if (password) {
    for (const login of [password, `\0${user}\0${password}`]) rememberSecret(Buffer.from(login).toString('base64'));
  }
  return {
    channel: 'email',
    async notify(alert) {
      const { owner, consumers } = alert.contract;
      const listed = [owner?.email, ...consumers.map((consumer) => consumer.email), ...recipients];
      const to = [
        ...new Map(listed.flatMap((address) => (address ? [[address.toLowerCase(), address]] : []))).values(),
      ];
      if (to.length === 0) throw new TrothError('alert-no-recipients', 'The contract names no address to write to');
      const { createTransport } = await import('nodemailer');
      const transport = createTransport({
        host,
        port,
        secure: secure ?? port === 465,
        // A password never crosses a network in the clear.
        requireTLS: password !== undefined && !['localhost', '127.0.0.1', '::1'].includes(host),
        ...(user && password && { auth: { user, pass: password } }),
        connectionTimeout: timeoutMs,
        greetingTimeout: timeoutMs,
        socketTimeout: timeoutMs,
      });
      const { subject, facts, problems } = alertText(alert);
      const paragraphs = [facts.join('\n'), problems.join('\n'), alert.url].filter(Boolean);
      const { rejected } = await transport.sendMail({
        from: from ?? (user?.includes('@') ? user : to[0]),
        to,
        subject,
        text: `${paragraphs.join('\n\n')}\n`,
        headers: { 'Auto-Submitted': 'auto-generated' },
      });
      if (rejected.length > 0) throw new TrothError('alert-rejected', `${host} refused ${rejected.join(', ')}`);
    },
  };
}
