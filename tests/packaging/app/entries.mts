// Uses each entry that needs nothing else installed, without the main one.

import { mcpTools } from 'turnkeep/mcp';
import { fileStore } from 'turnkeep/node';
import { postgresStore, schema } from 'turnkeep/postgres';
import { openChats } from 'turnkeep/server';
import { checkStore, scriptedModel } from 'turnkeep/testing';
import { chatTransport } from 'turnkeep/ui';

declare const process: { argv: string[] };

const store = fileStore(process.argv[2]);
const tools = await mcpTools({});
const chats = openChats({ store, options: () => ({ ...scriptedModel(['Hello']), tools }) });
const { text } = await (await chats.send('trip', 'Hi', { user: 'u1' })).result;
await chats.close();

const hasTables = /create table/i.test(schema);
const seen = [text, await checkStore(store), hasTables, typeof postgresStore, typeof chatTransport];
console.log(JSON.stringify(seen));
