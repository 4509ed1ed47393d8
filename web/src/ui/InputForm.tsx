import { api } from '../gateway/api';
import { RemoteLink } from '../markdown/remote';
import { answerOf, TEXT_FIELD } from '../state/answers';
import { t } from '../text';
import type { Field, InputRequest } from '../wire';
import { useCommand, type View } from './hooks';

function Control({ name, kind, required, choices, min, max }: Field) {
  const common = { name, required };
  if (kind === 'list') return <textarea {...common} rows={2} placeholder={t.onePerLine} />;
  if (kind !== 'text')
    return <input {...common} type="number" min={min} max={max} step={kind === 'integer' ? 1 : 'any'} />;
  if (choices.length === 0) return <input {...common} type="text" minLength={min} maxLength={max} autocomplete="off" />;
  return (
    <select {...common}>
      {['', ...choices].map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  );
}

function Checkbox({ name, label }: Pick<Field, 'name' | 'label'>) {
  return (
    <label class="checkbox">
      <input type="checkbox" name={name} value={label} /> {label}
    </label>
  );
}

function FormField(field: Field) {
  if (field.kind === 'boolean') return <Checkbox {...field} />;
  if (field.kind === 'list' && field.choices.length > 0) {
    return (
      <fieldset>
        <legend>{field.label}</legend>
        {field.choices.map((choice) => (
          <Checkbox key={choice} name={field.name} label={choice} />
        ))}
      </fieldset>
    );
  }
  return (
    <label class="field">
      {field.label}
      <Control {...field} />
    </label>
  );
}

export function InputForm({ session, state, request }: View & { request: InputRequest }) {
  const [busy, run] = useCommand(session);
  const disabled = busy || state.gateway !== 'online';
  const decline = () => run(() => api.answer(request.id, { action: 'decline' }));
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        run(() => api.answer(request.id, answerOf(request, new FormData(event.currentTarget))));
      }}
    >
      <div class="question-body">
        <p class="prose">{request.prompt}</p>
        {request.mode === 'text' && <input name={TEXT_FIELD} aria-label={t.answer} required autocomplete="off" />}
        {request.mode === 'form' && request.fields.map((field) => <FormField key={field.name} {...field} />)}
        {request.mode === 'url' && <RemoteLink address={request.url}>{request.url}</RemoteLink>}
      </div>
      <div class="actions">
        <button type="submit" class="button primary" disabled={disabled}>
          {request.mode === 'url' ? t.done : t.submit}
        </button>
        <button type="button" class="button" disabled={disabled} onClick={decline}>
          {t.decline}
        </button>
      </div>
    </form>
  );
}
