import { describeParsedEngine } from '../engines/parsed-behaviour.ts';
import { mariadb, mysqlServer } from '../engines/spellings.ts';

describeParsedEngine('mysql', mariadb);
describeParsedEngine('mysql', mysqlServer);
