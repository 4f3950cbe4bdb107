// A server's hub, as calls of the functions in core's `schema.sql`.

import { type Hub, type Posted, type ReplyRow, VOID } from '../server/hub.js';
import type { Database } from './database.js';
import type { Histories } from './histories.js';

const SWEEP_AT_ONCE = 50;

/** @internal */
export function postgresHub(database: Database, histories: Histories, leaseMs: number): Hub {
  const column = <T, K extends keyof T>(rows: T[], name: K) => rows.map((row) => row[name] ?? null);
  return {
    leaseMs,
    post: ({ key, holder }, tag, body, creates, voids) =>
      database.value<Posted>('turnkeep.post($1, $2, $3, $4, $5, $6, $7)', [
        key,
        tag,
        body,
        voids ? VOID : null,
        creates,
        holder,
        leaseMs,
      ]),
    hasWork: (key) =>
      database.value(
        'exists (select from turnkeep.conversations where key = $1 and held_until is not null)',
        [key],
      ),
    posts: (key, after) =>
      database.rows(
        'select number::float8, tag, age_ms::float8 as "ageMs", body from turnkeep.posts_after($1, $2)',
        [key, after],
      ),
    async renew(holds) {
      const rows = await database.rows<{ holder: string; last_post: number }>(
        'select holder, last_post::float8 from turnkeep.renew($1, $2, $3)',
        [column(holds, 'key'), column(holds, 'holder'), leaseMs],
      );
      return new Map(rows.map((row) => [row.holder, row.last_post]));
    },
    release: ({ key, holder }, retryMs) =>
      database.value('turnkeep.release($1, $2, true, $3)', [key, holder, retryMs]),
    sweep: () =>
      database.rows('select * from turnkeep.sweep($1, $2, $3)', [
        crypto.randomUUID(),
        leaseMs,
        SWEEP_AT_ONCE,
      ]),
    async reply(replies) {
      const names = ['key', 'holder', 'tag', 'number', 'body', 'isLast'] as const;
      const values = names.map((name) => column(replies, name));
      await database.rows('select turnkeep.reply($1, $2, $3, $4, $5, $6)', values);
    },
    async replies(cursors) {
      // Only the latest holder's replies count, since they begin with all that came before.
      const rows = await database.rows<{ tag: string; is_posted: boolean } & Partial<ReplyRow>>(
        `select c.tag, exists (select from turnkeep.posts p where p.tag = c.tag) as is_posted,
           r.holder, r.number, r.body
         from unnest($1::text[], $2::text[], $3::integer[]) as c (tag, holder, next)
         left join turnkeep.replies r on r.tag = c.tag
           and r.number >= case when r.holder = c.holder then c.next else 0 end
           and r.holder = (select holder from turnkeep.replies
             where tag = c.tag and number = 0 order by at desc limit 1)
         order by r.number`,
        [column(cursors, 'tag'), column(cursors, 'holder'), column(cursors, 'next')],
      );
      const replies = new Map<string, { isPosted: boolean; rows: ReplyRow[] }>();
      for (const { tag, is_posted, ...row } of rows) {
        if (!replies.has(tag)) replies.set(tag, { isPosted: is_posted, rows: [] });
        if (row.body) replies.get(tag)?.rows.push(row as ReplyRow);
      }
      return replies;
    },
    listen: (hint) => database.listen(hint),

    read: (key) => histories.read(key),
    readInPieces: (key) => histories.readInPieces(key),
    write: ({ key, holder }, write) => histories.write(key, holder, leaseMs, write),
    async erase(key) {
      await database.value('turnkeep.erase($1, true)', [key]);
      histories.forget(key);
    },
    async list(owner, { limit, after = `${Number.MAX_SAFE_INTEGER} ` }) {
      const rows = await database.rows<{ key: string; title: string; updatedAt: number }>(
        `select key, title, updated_at::float8 as "updatedAt" from turnkeep.conversations
         where owner = $1 and edition is not null and (updated_at, key) < ($2::bigint, $3::text)
         order by updated_at desc, key desc limit $4`,
        [owner, ...after.split(' '), limit],
      );
      return rows.map((row) => ({ ...row, title: JSON.parse(row.title) }));
    },
    async pending({ approver, owner, key }, { limit, after = '0' }) {
      const rows = await database.rows<{ key: string; place: number; body: string }>(
        `select q.key, q.place::float8 as place, q.body from turnkeep.questions q
         where ($1::text is null or q.approver = $1) and ($2::text is null or q.key = $2)
           and ($3::text is null or q.key >= $3 || '/' and q.key < $3 || '0')
           and q.expires_at > (select turnkeep.now_ms()) and q.place > $4
         order by q.place limit $5`,
        [JSON.stringify(approver), key, owner, after, limit],
      );
      return rows.map(({ key, place, body }) => ({ key, place, question: JSON.parse(body) }));
    },
  };
}
