import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { trino } from '../engines/spellings.ts';

describeParsedEngine('trino', trino);
