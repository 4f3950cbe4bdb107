-- turnkeep's tables and functions, version 1. Every host calls the same functions, each in one
-- statement, so that no lease needs a connection and a transaction pooler may stand in between.

create schema if not exists turnkeep;

create table turnkeep.version (version integer not null);
insert into turnkeep.version values (1);

create table turnkeep.conversations (
  -- A server names a conversation USER/ID, with both parts percent-encoded.
  key text collate "C" primary key,
  owner text collate "C" generated always as (substring(key from '^([^/]+)/')) stored,
  -- As JSON, since text cannot hold every character.
  title text not null default '""',
  updated_at bigint not null default 0,
  revision bigint not null default 0,
  -- Names the bytes as the last write left them, and is null while there are none. Unlike a
  -- revision, it is not given again after a backup is restored.
  edition bigint,
  length bigint not null default 0,
  -- Lets a writer that lost the reply ask again.
  last_write text,
  last_post bigint not null default 0,
  is_deleted boolean not null default false,
  holder text,
  -- The end of the lease. Once it has passed, there is work that nobody is doing.
  held_until timestamptz
);
create index on turnkeep.conversations (owner, updated_at, key) where edition is not null;
create index on turnkeep.conversations (held_until) where held_until is not null;

create table turnkeep.chunks (
  key text collate "C" references turnkeep.conversations on delete cascade,
  start bigint,
  -- That of the write which added it.
  edition bigint not null,
  bytes bytea not null,
  primary key (key, start)
);

create table turnkeep.questions (
  key text collate "C" references turnkeep.conversations on delete cascade,
  id text,
  -- As JSON: a role, or null for the user.
  approver text,
  place bigint generated always as identity,
  expires_at bigint not null,
  body text not null,
  primary key (key, id, approver)
);
create index on turnkeep.questions (approver, place);
create index on turnkeep.questions (place);
create index on turnkeep.questions (expires_at);

-- Requests to the holder. Each stays until the turn that it began is over.
create table turnkeep.posts (
  key text collate "C" references turnkeep.conversations on delete cascade,
  number bigint,
  tag text not null unique,
  at timestamptz not null default clock_timestamp(),
  body text not null,
  primary key (key, number)
);

-- Steps for a poster on another instance. The history has all that matters in them.
create unlogged table turnkeep.replies (
  tag text,
  holder text,
  number integer,
  key text collate "C" not null,
  at timestamptz not null default clock_timestamp(),
  body text not null,
  primary key (tag, holder, number)
);
create index on turnkeep.replies (at);
create index on turnkeep.replies (key);

create function turnkeep.from_now(ms integer) returns timestamptz language sql
  return clock_timestamp() + ms * interval '1 millisecond';

create function turnkeep.now_ms() returns bigint language sql
  return (extract(epoch from clock_timestamp()) * 1000)::bigint;

-- Whether a lease stands, and the holder is the one that is named, if one is.
create function turnkeep.is_held(c turnkeep.conversations, holder text default null)
  returns boolean language sql
  return coalesce(c.holder = coalesce(is_held.holder, c.holder) and c.held_until > clock_timestamp(), false);

create function turnkeep.take(the_key text, taker text, ms integer) returns boolean
language plpgsql as $$
begin
  insert into turnkeep.conversations as c (key, holder, held_until)
  values (the_key, taker, turnkeep.from_now(ms))
  on conflict (key) do update set holder = taker, held_until = turnkeep.from_now(ms)
  where not turnkeep.is_held(c);
  return found;
end $$;

-- Extends the leases that have used a third of their time, and gives those that still stand.
create function turnkeep.renew(keys text[], holders text[], ms integer)
returns table (holder text, last_post bigint) language plpgsql as $$
begin
  update turnkeep.conversations set held_until = turnkeep.from_now(ms) where key in (
    select c.key from unnest(keys, holders) as h (key, holder)
    join turnkeep.conversations c on c.key = h.key and turnkeep.is_held(c, h.holder)
    where c.held_until < turnkeep.from_now(ms * 2 / 3)
    for no key update of c skip locked);
  return query select c.holder, c.last_post from unnest(keys, holders) as h (key, holder)
    join turnkeep.conversations c on c.key = h.key and turnkeep.is_held(c, h.holder);
end $$;

-- Ends a lease. With `retry_ms`, work is left, and a sweep takes it up after that long. Without,
-- a holder that `serves` posts keeps the lease while any wait, and is told so with false.
create function turnkeep.release(the_key text, giver text, serves boolean, retry_ms integer)
returns boolean language plpgsql as $$
declare
  c turnkeep.conversations;
  has_posts boolean;
begin
  select * into c from turnkeep.conversations where key = the_key and holder = giver for update;
  if not found then return true; end if;
  has_posts := exists (select from turnkeep.posts where key = the_key);
  if has_posts and serves and retry_ms is null and turnkeep.is_held(c) then return false; end if;
  if c.revision = 0 and not has_posts and not c.is_deleted then
    delete from turnkeep.conversations where key = the_key;
  else
    update turnkeep.conversations set holder = null,
      held_until = turnkeep.from_now(coalesce(retry_ms, case when has_posts then 0 end))
    where key = the_key;
  end if;
  return true;
end $$;

-- Why a write is refused, if it is. A `writer` stores nothing unless its lease stands, and nobody
-- stores anything on top of bytes that they have not seen.
create function turnkeep.fence(c turnkeep.conversations, writer text, expected bigint)
  returns text language sql
  return case
    when writer is not null and not turnkeep.is_held(c, writer) then 'fenced'
    when writer is null and turnkeep.is_held(c)
      or expected is distinct from (case when c.edition is not null then c.revision end) then 'conflict'
  end;

-- Appends or replaces. `attempt` is random, and the same only when a write is tried again. `listing`
-- has the `title`, and the `id`, `approver`, `expiresAt` and `body` of each `pending` question.
create function turnkeep.write(
  the_key text, writer text, attempt text, expected bigint, appends boolean, data bytea, listing jsonb
) returns table (problem text, revision bigint, edition bigint) language plpgsql as $$
#variable_conflict use_column
declare
  c turnkeep.conversations;
  piece constant integer := 4 << 20;
begin
  if writer is null and expected is null then
    insert into turnkeep.conversations (key) values (the_key) on conflict do nothing;
  end if;
  select * into c from turnkeep.conversations where key = the_key for update;
  if c.last_write = attempt then
    return query select null, c.revision, c.edition;
    return;
  end if;
  problem := turnkeep.fence(c, writer, expected);
  if problem is not null then
    return next;
    return;
  end if;

  c.revision := c.revision + 1;
  c.edition := hashtextextended(attempt, 0);
  if not appends then
    delete from turnkeep.chunks where key = the_key;
    c.length := 0;
  end if;
  insert into turnkeep.chunks
    select the_key, c.length + at, c.edition, substring(data from at + 1 for piece)
    from generate_series(0, length(data) - 1, piece) as at;
  update turnkeep.conversations set revision = c.revision, edition = c.edition,
    length = c.length + length(data), last_write = attempt, is_deleted = false,
    updated_at = turnkeep.now_ms(), title = coalesce(listing ->> 'title', title)
  where key = the_key;
  if listing is not null or not appends then
    with open as (
      select * from jsonb_to_recordset(listing -> 'pending')
        as q (id text, approver text, "expiresAt" bigint, body text)
    ), closed as (
      delete from turnkeep.questions
      where key = the_key and (id, approver) not in (select id, approver from open)
    )
    insert into turnkeep.questions as q (key, id, approver, expires_at, body)
    select the_key, id, approver, "expiresAt", body from open
    on conflict (key, id, approver) do update set body = excluded.body where q.body <> excluded.body;
  end if;
  return query select null, c.revision, c.edition;
end $$;

-- The bytes in order, about a megabyte a row. If they begin with an edition that the reader has,
-- its length is `skipped`. With `most`, it stops at the end of a chunk once it has given so many.
create function turnkeep.read(
  the_key text, known_edition bigint, known_length bigint, most bigint default null
) returns table (revision bigint, edition bigint, length bigint, skipped bigint, bytes bytea)
language sql stable as $$
  with known as materialized (
    select case when known_edition = (
      select edition from turnkeep.chunks where key = the_key and start < known_length
      order by start desc limit 1
    ) then known_length else 0 end as length
  )
  select c.revision, c.edition, c.length, (select length from known),
    string_agg(k.bytes, '' order by k.start)
  from turnkeep.conversations c left join turnkeep.chunks k on k.key = c.key
    and k.start >= (select length from known)
    and k.start < coalesce((select length from known) + most, c.length)
  where c.key = the_key and c.edition is not null
  group by c.revision, c.edition, c.length, k.start >> 20 order by k.start >> 20
$$;

-- Stores a request, and gives `taker` the lease if it is free. Only one that `creates` may be the
-- first. In a conversation with too many, `stand_in` is stored once in place of all further ones.
create function turnkeep.post(
  the_key text, the_tag text, request text, stand_in text, creates boolean, taker text, ms integer
) returns text language plpgsql as $$
declare
  c turnkeep.conversations;
  waiting integer;
  is_full boolean;
begin
  if creates then
    -- This locks a row that is there, which a release could otherwise remove before the next line.
    insert into turnkeep.conversations (key) values (the_key)
    on conflict (key) do update set last_post = 0 where false;
  end if;
  select * into c from turnkeep.conversations where key = the_key for update;
  if c.is_deleted then return 'deleted'; end if;
  waiting := (select count(*) from turnkeep.posts where key = the_key);
  if c.key is null or not creates and c.edition is null and waiting = 0 then return 'missing'; end if;

  is_full := waiting >= 200;
  if is_full then request := stand_in; end if;
  if request is not null and not exists (
    select from turnkeep.posts where tag = the_tag
      or is_full and key = the_key and number = c.last_post and body = stand_in
  ) then
    c.last_post := c.last_post + 1;
    insert into turnkeep.posts (key, number, tag, body) values (the_key, c.last_post, the_tag, request);
  end if;
  if is_full or turnkeep.is_held(c) then
    update turnkeep.conversations set last_post = c.last_post,
      held_until = case when c.holder is null then clock_timestamp() else held_until end
    where key = the_key;
    perform pg_notify('turnkeep', c.holder) where c.holder is not null;
    return case when is_full then 'full' else 'posted' end;
  end if;
  update turnkeep.conversations
  set last_post = c.last_post, holder = taker, held_until = turnkeep.from_now(ms) where key = the_key;
  return 'taken';
end $$;

create function turnkeep.posts_after(the_key text, after bigint)
returns table (number bigint, tag text, age_ms bigint, body text) language sql as $$
  select p.number, p.tag, greatest(0, extract(epoch from clock_timestamp() - p.at) * 1000)::bigint, p.body
  from turnkeep.posts p where p.key = the_key and p.number > after order by p.number
$$;

-- Stores replies, and removes the posts that have had their last. Holders are fenced here too.
create function turnkeep.reply(
  keys text[], holders text[], tags text[], numbers integer[], bodies text[], lasts boolean[]
) returns void language plpgsql as $$
begin
  with sent as (
    select r.* from unnest(keys, holders, tags, numbers, bodies, lasts)
      as r (key, holder, tag, number, body, is_last)
    join turnkeep.conversations c on c.key = r.key and turnkeep.is_held(c, r.holder)
  ), finished as (
    delete from turnkeep.posts where tag in (select tag from sent where is_last)
  )
  insert into turnkeep.replies (tag, holder, number, key, body)
  select tag, holder, number, key, body from sent where body is not null on conflict do nothing;
  if found then perform pg_notify('turnkeep', ''); end if;
end $$;

-- Erases a conversation, and leaves a tombstone. `fences` takes it even from a holder.
create function turnkeep.erase(the_key text, fences boolean) returns boolean language plpgsql as $$
declare
  c turnkeep.conversations;
begin
  select * into c from turnkeep.conversations where key = the_key for update;
  if not found then return true; end if;
  if turnkeep.is_held(c) and not fences then return false; end if;
  delete from turnkeep.replies where key = the_key;
  delete from turnkeep.posts where key = the_key;
  delete from turnkeep.chunks where key = the_key;
  delete from turnkeep.questions where key = the_key;
  update turnkeep.conversations set is_deleted = true, edition = null, length = 0, title = '""',
    last_write = null, holder = null, held_until = null
  where key = the_key;
  perform pg_notify('turnkeep', c.holder) where c.holder is not null;
  return true;
end $$;

-- Takes the leases of up to `most` conversations whose work nobody is doing. It also removes
-- lapsed questions, and old replies to posts that are gone.
create function turnkeep.sweep(taker text, ms integer, most integer)
returns table (key text, holder text) language sql as $$
  delete from turnkeep.replies where ctid in (
    select ctid from turnkeep.replies r where at < now() - interval '2 minutes'
      and not exists (select from turnkeep.posts p where p.tag = r.tag) for update skip locked);
  delete from turnkeep.questions where ctid in (
    select ctid from turnkeep.questions where expires_at < (select turnkeep.now_ms())
    for update skip locked);
  update turnkeep.conversations c set holder = taker || ':' || md5(c.key), held_until = turnkeep.from_now(ms)
  where c.key in (
    select o.key from turnkeep.conversations o where o.held_until < now() and o.owner is not null
    order by o.held_until limit most for update skip locked)
  returning c.key, c.holder;
$$;
