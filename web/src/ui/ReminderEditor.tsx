import { useState } from 'preact/hooks';
import { saveReminder } from '../gateway/reminders';
import { t, timeZone } from '../text';
import { wallClock } from '../text/format';
import type { Recurrence, Task, Timed } from '../wire';
import { Editor, TextField } from './Editor';
import type { View } from './hooks';

const HOUR_MS = 3_600_000;

function Select({ label, name, options, value }: Record<'label' | 'name' | 'value', string> & { options: object }) {
  const [chosen, choose] = useState(value);
  return (
    <label class="field half">
      {label}
      <select name={name} value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
        {Object.entries(options).map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** A new reminder or scheduled task, or one in place of `task`. */
export function ReminderEditor({ task, onClose, ...view }: View & { task?: Task; onClose: () => void }) {
  const [due] = useState(() => task?.schedule?.at ?? Date.now() + HOUR_MS);
  const save = (entered: (name: string) => string) => {
    // The field has no seconds, so a time that was left alone is sent as it was.
    const isSameTime = task && entered('at') === wallClock(due);
    const reminder = {
      reminder: entered('words'),
      executeAt: isSameTime ? new Date(due).toISOString() : entered('at'),
      timeZone,
      type: entered('type') as Timed,
      recurrence: entered('recurrence') as Recurrence,
    };
    return saveReminder(reminder, task?.id);
  };
  return (
    <Editor {...view} label={task ? t.edit(task.objective) : t.newReminder} save={save} onClose={onClose}>
      <TextField label={t.what} name="words" value={task?.objective} />
      <label class="field">
        {t.when}
        <input type="datetime-local" name="at" defaultValue={wallClock(due)} required />
      </label>
      <Select label={t.repeat} name="recurrence" options={t.recurrence} value={task?.schedule?.recurrence ?? 'once'} />
      <Select
        label={t.whenDue}
        name="type"
        options={t.timed}
        value={task?.kind === 'scheduled_task' ? 'task' : 'reminder'}
      />
    </Editor>
  );
}
