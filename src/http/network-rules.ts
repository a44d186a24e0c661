// Tells public addresses from private ones, and matches allowed hosts.

import { BlockList, isIP } from 'node:net';
import { TrothError } from '../support/errors.ts';

/** Where a socket is about to connect: the name that was asked for, and one address that it has. */
export interface Destination {
  host: string;
  address: string;
  port: number;
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function listOf(networks: string[]): BlockList {
  const list = new BlockList();
  for (const network of networks) {
    const [address = '', bits] = network.split('/');
    if (bits === undefined) list.addAddress(address, familyOf(address));
    else list.addSubnet(address, Number(bits), familyOf(address));
  }
  return list;
}

// The blocks that are not globally reachable, and the address of Azure's host agent.
const privateV4 = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '168.63.129.16/32', '169.254.0.0/16'],
  ...['172.16.0.0/12', '192.0.0.0/24', '192.0.2.0/24', '192.88.99.0/24', '192.168.0.0/16', '198.18.0.0/15'],
  ...['198.51.100.0/24', '203.0.113.0/24', '224.0.0.0/3'],
];

const behindNat64 = (network: string): string =>
  network.replace(/(.*)\/(\d+)/, (_, v4, bits) => `64:ff9b::${v4}/${96 + Number(bits)}`);

/** False for anything that is no IP address. An IPv4 address inside an IPv6 one is judged as itself. */
export function isPublicAddress(address: string): boolean {
  if (isIP(address) === 0) return false;
  const isIn = (networks: string[]): boolean => listOf(networks).check(address, familyOf(address));
  const isRoutable = isIP(address) === 4 || isIn(['2000::/3', '::ffff:0:0/96', '64:ff9b::/96']);
  const tunnelsAndExamples = ['2001::/23', '2001:db8::/32', '2002::/16', '3fff::/20'];
  return isRoutable && !isIn([...privateV4, ...privateV4.map(behindNat64), ...tunnelsAndExamples]);
}

/** Reads `db.internal`, `10.1.0.0/16`, `10.1.2.3:5432`, `fd00::/8` or `[fd00::1]:443`. */
export function parseHostRule(rule: string): (destination: Destination) => boolean {
  const [, written = rule, port] = /^(\[.*\]|[^:]*):(\d{1,5})$/.exec(rule) ?? [];
  const target = written.replace(/^\[(.*)\]$/, '$1').toLowerCase();
  const hasPort = (destination: Destination): boolean => port === undefined || Number(port) === destination.port;
  const [, start = '', bits = '0'] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(target) ?? [];
  if (isIP(start) !== 0 && Number(bits) <= (isIP(start) === 6 ? 128 : 32)) {
    const list = listOf([target]);
    return (destination) => hasPort(destination) && list.check(destination.address, familyOf(destination.address));
  }
  if (/^(?![\d.]+$)[\w-]+(\.[\w-]+)*$/.test(target)) {
    return (destination) => hasPort(destination) && destination.host.toLowerCase() === target;
  }
  throw new TrothError('host-rule-invalid', `"${rule}" is not a host, an address or a network`, {
    hint: 'Write it like db.internal, 10.1.2.3:5432 or 10.1.0.0/16.',
  });
}

export function mayReach(destination: Destination, allowed: string[]): boolean {
  return isPublicAddress(destination.address) || allowed.some((rule) => parseHostRule(rule)(destination));
}
