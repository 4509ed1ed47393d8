import { describe, expect, test } from 'vitest';
import type { Snapshot } from '../gateway/api';
import { DEFAULT_PREFERENCES } from '../preferences';
import type { HistoryMessage, Ownership, Permission, ServerEvent, Task } from '../wire';
import { type Action, initialState, reduce, type State } from './reducer';
import { overallPresence, type Presence } from './status';
import { modeOf, type Voice } from './voice';

/** The state of a connected page after `steps`. */
function after(...steps: Action[]): State {
  return steps.reduce(reduce, reduce(initialState(DEFAULT_PREFERENCES), { type: 'opened' }));
}

const push = (event: ServerEvent): Action => ({ type: 'event', event, now: 100 });
const voice = (change: Partial<Voice>): Action => ({ type: 'voice', change });
const snapshot = (stored: Partial<Snapshot>): Action => ({
  type: 'snapshot',
  snapshot: { tasks: [], messages: [], grants: [], ...stored },
});
const user = (kind: 'delta' | 'final', turnId: string, content: string) =>
  push({ type: `transcript.${kind}`, role: 'user', turnId, content, replace: true });
const reply = {
  responseId: 'reply',
  origin: 'model' as const,
  turnId: null,
  turnGeneration: 1,
  taskId: null,
  taskIds: [],
};
const assistant = (kind: 'delta' | 'final', content: string) =>
  push({ type: `transcript.${kind}`, role: 'assistant', content, ...reply });
const ownership = (state: Ownership) =>
  push({ type: 'voice.ownership', state, holder: { type: 'web', label: null, instanceId: null } });
const changed = (task: Task) => push({ type: 'task.progress', task });
const voiceOn = voice({ wanted: true, speakerRunning: true, microphone: 'open' });

function stored(id: string, content: string, createdAt: number): HistoryMessage {
  return { id, content, createdAt, role: 'user', origin: null, interrupted: false };
}

// prettier-ignore
const RUNNING: Task = {
  id: 'task', workId: 'task', kind: 'work', status: 'running', workState: 'active', objective: 'Build it',
  ownerId: 'owner', sessionId: 'main', turnId: null, parentWorkId: null, createdAt: 1, startedAt: 1, completedAt: null,
  elapsedMs: 0, message: null, result: null, error: null, artifacts: [], activity: [], delegation: null,
  authorization: null, inputRequest: null, notificationStatus: 'none', notificationOutcome: null,
  notificationDeliveredAt: null, schedule: null, seriesId: null,
};
const DONE: Task = { ...RUNNING, status: 'completed', workState: 'completed', completedAt: 20, result: 'Built' };

function log(state: State): string[] {
  return state.entries.map((e) =>
    e.kind === 'outcome' ? `[${e.id}]` : e.text + (e.live ? '…' : e.interrupted ? '—' : ''),
  );
}

describe('the conversation', () => {
  const turn = push({ type: 'turn.started', turnId: 'turn' });
  test.each<[string, Action[], string[]]>([
    ["a user's delta replaces", [user('delta', 'turn', 'Wha'), user('delta', 'turn', 'What time')], ['What time…']],
    ["the assistant's deltas add up", [assistant('delta', 'It is'), assistant('delta', ' noon')], ['It is noon…']],
    [
      'a final is whole and last',
      [assistant('delta', 'It'), assistant('final', 'Noon.'), assistant('delta', '!')],
      ['Noon.'],
    ],
    [
      'a late transcript keeps its place',
      [turn, assistant('final', 'Noon.'), user('final', 'turn', 'Time?')],
      ['Time?', 'Noon.'],
    ],
    [
      'noise leaves nothing',
      [user('delta', 'turn', 'Uh'), push({ type: 'transcript.discard', role: 'user', turnId: 'turn', reason: null })],
      [],
    ],
    [
      'an interruption is marked',
      [assistant('delta', 'It'), push({ type: 'response.interrupted', ...reply })],
      ['It—'],
    ],
    [
      'a lost socket cuts speech off',
      [assistant('delta', 'It'), user('delta', 'turn', 'Wa'), { type: 'closed' }],
      ['It—'],
    ],
    [
      'a quick result follows the reply that began it',
      [push({ type: 'response.started', ...reply }), changed(DONE), assistant('final', 'On it.')],
      ['On it.', '[task]'],
    ],
    [
      'a result appears once',
      [changed(RUNNING), changed(DONE), changed(DONE), snapshot({ tasks: [DONE] })],
      ['[task]'],
    ],
    [
      'what was missed is merged in by time',
      [
        user('final', 'c', 'Live'),
        snapshot({
          tasks: [DONE],
          messages: [stored('a', 'Old', 10), stored('b', 'Missed', 30), stored('c', 'Live', 40)],
        }),
      ],
      ['Old', '[task]', 'Missed', 'Live'],
    ],
  ])('%s', (_, steps, expected) => expect(log(after(...steps))).toEqual(expected));

  test('a spoken turn takes the staged files', () => {
    const attach: Action = {
      type: 'set',
      change: { attachments: [{ name: 'a', mime: 'text/plain', bytes: 0, url: '' }] },
    };
    expect(after(attach, user('final', 'text_1', 'Hi')).attachments).toHaveLength(1);
    expect(after(attach, user('final', 'voice-1-1', 'Read this')).attachments).toEqual([]);
  });
});

describe('a snapshot', () => {
  test('does not undo what the socket reported while it was on its way', () => {
    const grants = [{ sessionId: 'main', grantedAt: 0, expiresAt: 9 }];
    const state = after(
      changed(DONE),
      push({ type: 'grants.changed', grants: [] }),
      snapshot({ tasks: [RUNNING], grants }),
    );
    expect(state).toMatchObject({ tasks: [DONE], grants: [] });
  });

  test('replaces what an earlier socket reported', () => {
    expect(after(changed(RUNNING), { type: 'closed' }, { type: 'opened' }, snapshot({ tasks: [DONE] })).tasks).toEqual([
      DONE,
    ]);
  });
});

describe('the voice', () => {
  const text = { textOnly: true };
  const sound = { voiceEnabled: true, inputEnabled: true, binaryAudio: true };
  test.each<[string, Action[], object]>([
    ['is not claimed while sound is held back', [voiceOn, voice({ speakerRunning: false })], text],
    ['speaks without a microphone', [voiceOn, voice({ microphone: 'denied' })], { ...sound, inputEnabled: false }],
    ['is claimed again after a lost socket', [voiceOn, ownership('active'), { type: 'closed' }], sound],
    ['yields to a client that holds it', [voiceOn, ownership('busy')], text],
    ['is taken over when asked', [voiceOn, voice({ takeover: true }), ownership('busy')], sound],
    ['is taken over only once', [voiceOn, voice({ takeover: true }), ownership('active'), ownership('busy')], text],
  ])('%s', (_, steps, mode) => expect(modeOf(after(...steps).voice)).toEqual(mode));
});

describe('the presence', () => {
  const connected = push({ type: 'voice.connection', state: 'connected', provider: 'embedded', message: null });
  const live = [voiceOn, ownership('active'), connected];
  const speaking = push({ type: 'voice.state', state: 'speaking', turnId: null, origin: null });
  const operation = { title: 'ls', description: null, command: 'ls', paths: [] };
  const authorization: Permission = {
    id: 'auth',
    workId: 'task',
    status: 'pending',
    category: 'run',
    summary: 'ls',
    operation,
  };
  test.each<[Presence, Action[]]>([
    ['off', []],
    ['connecting', [connected, voiceOn, ownership('active')]],
    ['listening', live],
    ['muted', [...live, voice({ muted: true })]],
    ['working', [...live, changed(RUNNING)]],
    ['speaking', [...live, changed(RUNNING), speaking]],
    ['needsYou', [...live, speaking, changed({ ...RUNNING, authorization })]],
    ['offline', [...live, changed({ ...RUNNING, authorization }), { type: 'closed' }]],
  ])('%s', (presence, steps) => expect(overallPresence(after(...steps))).toBe(presence));
});
