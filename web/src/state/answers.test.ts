import { expect, test } from 'vitest';
import type { Field, FieldKind } from '../wire';
import { answerOf } from './answers';

const field = (name: string, kind: FieldKind, choices: string[] = []): Field => ({
  name,
  kind,
  choices,
  label: name,
  required: false,
});

test('each field of a form is answered in its own type, and empty ones are left out', () => {
  const fields = [
    field('name', 'text'),
    field('port', 'integer'),
    field('ratio', 'number'),
    field('tls', 'boolean'),
    field('hosts', 'list'),
    field('zones', 'list', ['a', 'b', 'c']),
  ];
  const form = new FormData();
  for (const [name, value] of new URLSearchParams('name=007&port=0&ratio=&hosts=x%0A%0A+y&zones=a&zones=c')) {
    form.append(name, value);
  }
  expect(answerOf({ id: 'ask', taskId: 'task', status: 'pending', prompt: '', mode: 'form', fields }, form)).toEqual({
    action: 'accept',
    values: { name: '007', port: 0, tls: false, hosts: ['x', 'y'], zones: ['a', 'c'] },
  });
});
