import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { snowflake } from '../engines/spellings.ts';

describeParsedEngine('snowflake', snowflake);
