import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { bigquery } from '../engines/spellings.ts';

describeParsedEngine('bigquery', bigquery);
