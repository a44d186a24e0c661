import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { spark } from '../engines/spellings.ts';

describeParsedEngine('spark', spark);
