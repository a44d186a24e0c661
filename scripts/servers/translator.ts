import { servers } from '../../test/support/servers.ts';
import { emulator, type TestServer } from '../server-kit.ts';

export const server: TestServer = emulator('translator.py', servers.translator);
