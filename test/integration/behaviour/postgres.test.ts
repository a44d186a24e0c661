import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { postgres, redshift } from '../engines/spellings.ts';

describeParsedEngine('postgres', postgres);
describeParsedEngine('redshift', redshift);
