import type { Field, InputAnswer, InputRequest, JsonValue } from '../wire';

/** The name of the one control of a request that is answered with text. */
export const TEXT_FIELD = 'text';

/** The answer that a filled-in form stands for. A field left empty is left out. */
export function answerOf(request: InputRequest, form: FormData): InputAnswer {
  const entered = (name: string) => form.getAll(name).filter((value) => typeof value === 'string');
  switch (request.mode) {
    case 'url':
      return { action: 'accept' };
    case 'text':
      return { action: 'accept', text: entered(TEXT_FIELD).join('') };
    case 'form': {
      const values = request.fields.map((field) => [field.name, valueOf(field, entered(field.name))] as const);
      return { action: 'accept', values: Object.fromEntries(values.filter(([, value]) => value !== undefined)) };
    }
  }
}

function valueOf({ kind, choices, required }: Field, entered: string[]): JsonValue | undefined {
  const [first = ''] = entered;
  if (kind === 'boolean') return entered.length > 0;
  if (kind === 'list') {
    const items = choices.length > 0 ? entered : first.split('\n').flatMap((line) => line.trim() || []);
    return items.length > 0 || required ? items : undefined;
  }
  if (first === '') return undefined;
  return kind === 'text' ? first : Number(first);
}
